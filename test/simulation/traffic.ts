import { activity } from "../../schemas/activity.ts";

const HOUR = 3600 * 1000;

export const OWN_SUBJECTS = ["post:1", "post:2", "link:a", "link:b"];
/** Its events carry ids of a client that repeats them. */
export const CLIENT_SUBJECT = "post:resent";
export const SUBJECTS = [...OWN_SUBJECTS, CLIENT_SUBJECT];

/** Few subjects, members and times, so that ties, late words and repeats are common. */
export function randomEvent(random, now) {
  const subject = random.pick(SUBJECTS);
  const time = now - random.pick([0, 0, 1, 2, 13, 24, 25, 48]) * HOUR;
  const id = subject === CLIENT_SUBJECT ? `id${random.int(1, 12)}` : null;
  if (subject.startsWith("post:") && random.chance(0.7)) {
    const member = random.pick(["a", "b", "c"]);
    return activity({
      kind: random.pick(["on", "off"]),
      metric: random.pick(["like", "like", "repost"]),
      subject,
      time,
      id,
      member,
    });
  }
  if (subject !== "post:1" && random.chance(0.08))
    return activity({ kind: "reset", metric: "click", subject, time, id });
  if (random.chance(0.05)) return activity({ kind: "balance", metric: "click", subject, time, id, amount: 1000 });
  return activity({
    kind: "tally",
    metric: "click",
    subject,
    time,
    id,
    bot: random.chance(0.15),
    visitor: random.pick(["0123456789abcdef", "fff0000000000000", "4000000000000100", "not a hash", null]),
    country: random.pick(["BR", "PT", null]),
  });
}
