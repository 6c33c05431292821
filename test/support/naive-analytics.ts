import { naiveChanges } from "./naive-model.ts";

/** Analytics as the manual states it, one event at a time. It shares no code with the product. */

const INTERVALS = ["hour", "day", "week", "month"];
const OF_SUBJECTS = ["kind", "subject", "owner", "tag", "domain"];
const DAY = 24 * 3600 * 1000;
const formats = new Map();

/** The interval's start on the zone's clocks, as `2024-03-05T17`. An hour also has its offset, since a clock may show it twice. */
function localStart(time, interval, timeZone) {
  const parts = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", timeZoneName: "longOffset" };
  if (!formats.has(timeZone)) formats.set(timeZone, new Intl.DateTimeFormat("sv-SE", { timeZone, ...parts }));
  const [date, hour, offset] = formats.get(timeZone).format(time).split(" ");
  if (interval === "hour")
    return `${date}T${hour.slice(0, 2)}${offset.replace("GMT", "").replace("−", "-").replace("+00:00", "")}`;
  if (interval === "month") return `${date.slice(0, 8)}01`;
  const back = interval === "week" ? (new Date(date).getUTCDay() + 6) % 7 : 0;
  return new Date(Date.parse(date) - back * DAY).toJSON().slice(0, 10);
}

/** An answer's `start` in the same form. */
const shortStart = (start, interval) =>
  interval === "hour"
    ? start.slice(0, 13) + start.slice(19).replace("Z", "").replace("+00:00", "")
    : start.slice(0, 10);

/** `links` has each link's owner, tags and domain by its stored subject. */
export function naiveAnalytics(log, links, { workspace, user, metric, from, to, timeZone, filters, groupBy, measure }) {
  const prefix = workspace === "default" ? "" : `\x1f${workspace}\x1f`;
  const isOwn = (subject) => (prefix ? subject.startsWith(prefix) : !subject.startsWith("\x1f"));
  function valuesOf(change, term) {
    const [subject, link] = [change.subject.slice(prefix.length), links.get(change.subject)];
    if (term === "tag") return link?.tags?.length ? link.tags : [null];
    if (INTERVALS.includes(term)) return [localStart(change.time, term, timeZone)];
    if (term.startsWith("p.")) return [change.properties?.[term.slice(2)] ?? null];
    return [
      { ...change, subject, kind: subject.split(":")[0], owner: link?.owner, domain: link?.domain }[term] ?? null,
    ];
  }
  const matching = [...new Set(log.map(({ subject }) => subject))]
    .filter((subject) => isOwn(subject) && [undefined, user].includes(user && links.get(subject)?.owner))
    .flatMap((subject) => naiveChanges(log, subject))
    .filter((change) => change.metric === metric && !change.bot)
    .filter((change) =>
      Object.entries(filters).every(([term, wanted]) =>
        valuesOf(change, term).some((value) => wanted.includes(value ?? "")),
      ),
    );
  const measured = (changes) =>
    measure === "actors"
      ? new Set(changes.flatMap(({ actor }) => actor ?? [])).size
      : changes.reduce((sum, { change }) => sum + change, 0);

  const inRange = matching.filter(({ kind, time }) => kind !== "balance" && time >= from && time < to);
  const groups = new Map();
  for (const change of groupBy.length > 0 ? inRange : []) {
    const keys = groupBy.reduce(
      (all, term) => all.flatMap((key) => valuesOf(change, term).map((value) => [...key, value])),
      [[]],
    );
    for (const key of keys.map((each) => JSON.stringify(each))) groups.set(key, [...(groups.get(key) ?? []), change]);
  }
  const hasOpening = measure === "count" && Object.keys(filters).every((term) => OF_SUBJECTS.includes(term));
  return {
    total: measured(inRange),
    opening: hasOpening ? measured(matching.filter(({ kind }) => kind === "balance")) : 0,
    groups: Object.fromEntries(
      [...groups].map(([key, changes]) => [key, measured(changes)]).filter(([, count]) => count !== 0),
    ),
  };
}

/** An answer in the form that `naiveAnalytics` gives. */
export function asNaive({ total, opening, items }, { groupBy }) {
  const keyOf = (item) => groupBy.map((term) => (INTERVALS.includes(term) ? shortStart(item.start, term) : item[term]));
  const groups = items.filter(({ count }) => count !== 0).map((item) => [JSON.stringify(keyOf(item)), item.count]);
  if (new Set(groups.map(([key]) => key)).size < groups.length) throw new Error("A group comes twice.");
  return { total, opening, groups: Object.fromEntries(groups) };
}

/** `values` has what each term may be filtered by. */
export function randomQuestion(random, { now, workspaces, metrics, values, users = [undefined] }) {
  const terms = Object.keys(values);
  const filtered = random.shuffle(terms).slice(0, random.pick([0, 0, 1, 1, 2]));
  const filters = filtered.map((term) => [term, random.shuffle([...values[term], ""]).slice(0, random.int(1, 2))]);
  const groups = [...random.shuffle(terms).slice(0, 2), random.pick(INTERVALS)];
  const from = now - random.pick([0.5, 1, 3, 3, 40, 40]) * DAY + random.pick([0, 1]);
  return {
    workspace: random.pick(workspaces),
    user: random.pick(users),
    metric: random.pick(metrics),
    from,
    to: Math.max(from + 1, now + random.pick([-DAY, 0, 1, DAY, DAY])),
    timeZone: random.pick(["UTC", "Asia/Kathmandu", "America/New_York", "Pacific/Auckland"]),
    filters: Object.fromEntries(filters),
    groupBy: random.shuffle(groups).slice(0, random.int(0, 2)),
    measure: random.pick(["count", "count", "actors"]),
    skipped: 0,
    limit: 10_000,
  };
}
