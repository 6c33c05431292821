import { bareName, storedName } from "../../schemas/access/workspace-names.ts";
import { activity, CLAIM_BODIES } from "../../schemas/activity.ts";
import { correction } from "../../schemas/counts/corrections.ts";

const HOUR = 3600 * 1000;

/** A second workspace, whose subjects and members have the same names. Nobody is erased from it. */
export const TWIN = "twin";
export const OWN_SUBJECTS = [
  "post:1",
  "post:2",
  "link:a",
  "link:b",
  storedName(TWIN, "post:1"),
  storedName(TWIN, "link:a"),
];
/** Its events carry ids of a client that repeats them. */
export const CLIENT_SUBJECT = "post:resent";
export const SUBJECTS = [...OWN_SUBJECTS, CLIENT_SUBJECT];

export const SUM = { name: "spend", kind: "sum" };

/** Few subjects, members and times, so that ties, late words and repeats are common. */
export function randomEvent(random, now, members) {
  const subject = random.pick(SUBJECTS);
  const time = now - random.pick([0, 0, 1, 2, 13, 24, 25, 48]) * HOUR;
  const id = subject === CLIENT_SUBJECT ? `id${random.int(1, 12)}` : null;
  const name = bareName(subject);
  if (name.startsWith("post:") && random.chance(0.7)) {
    const member = random.pick(members);
    return activity({
      kind: random.pick(["on", "off"]),
      metric: random.pick(["like", "like", "repost"]),
      subject,
      time,
      id,
      member,
      actor: member,
    });
  }
  // Claims of one subject never go back in time.
  if (subject === "link:b" && random.chance(0.08))
    return activity({ kind: "reset", metric: "click", subject, time: now, body: CLAIM_BODIES.tally });
  if (name !== "post:1" && subject !== "link:b" && random.chance(0.08))
    return activity({ kind: "reset", metric: "click", subject, time, id });
  if (random.chance(0.05)) return activity({ kind: "balance", metric: "click", subject, time, id, amount: 1000 });
  return activity({
    ...(random.chance(0.25)
      ? { kind: "sum", metric: SUM.name, amount: random.pick([-700, 0, 5, 700, 1e12]) }
      : { kind: "tally", metric: "click" }),
    subject,
    time,
    id,
    bot: random.chance(0.15),
    visitor: random.pick(["0123456789abcdef", "fff0000000000000", "4000000000000100", "not a hash", null]),
    country: random.pick(["BR", "PT", null]),
    actor: random.pick(["a", "b", null]),
    properties: random.pick([{ plan: "pro" }, { plan: "free", utm_source: "mail" }, null]),
  });
}

/** Voids some of one subject's events, or undoes one of the voids, which it keeps in `voids`. */
export function randomCorrection(random, now, sent, voids) {
  if (voids.length > 0 && random.chance(0.3)) {
    const { subject, retraction } = random.pick(voids);
    return correction("unvoid", subject, now, { retraction });
  }
  const { subject } = random.pick(sent);
  const named = sent.filter(
    (event) => event.subject === subject && /^(tally|sum|on|off|balance)$/.test(event.kind) && random.chance(0.4),
  );
  const events = named.map(({ id, producer, sequence, time }) => ({ id: id ?? `${producer}.${sequence}`, ms: time }));
  return correction("void", subject, now, { retraction: `r${random.int(0, 1e9)}`, events });
}
