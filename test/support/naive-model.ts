/** The counting rules as the manual states them, written for plainness alone. It shares no code with the product. */

const DAY = 24 * 3600 * 1000;

function identity(record) {
  return record.id ?? `${record.producer} ${record.sequence}`;
}

/** Whether a record is out of the count: named by a later void that has not been undone, or marked `isErased`. */
export function isTakenBack(record, log) {
  const later = log.slice(log.indexOf(record) + 1).filter(({ subject }) => subject === record.subject);
  const bodies = (kind) => later.filter((each) => each.kind === kind).map(({ body }) => JSON.parse(body));
  const undone = bodies("unvoid").map(({ retraction }) => retraction);
  const names = ({ id, ms }) => id === (record.id ?? `${record.producer}.${record.sequence}`) && ms === record.time;
  return (
    record.isErased ||
    bodies("void").some(({ retraction, events }) => !undone.includes(retraction) && events.some(names))
  );
}

/** Each record that moves a count of the subject, in log order, with how far it moves it. */
export function naiveChanges(log, subject) {
  const records = log.filter((record) => record.subject === subject);
  const words = new Map();
  const claimedAt = new Map();
  let changes = [];
  for (const [index, record] of records.entries()) {
    const isTwin = (earlier) => identity(earlier) === identity(record) && Math.abs(earlier.time - record.time) <= DAY;
    if (records.slice(0, index).some(isTwin)) continue;
    if (["void", "unvoid", "recount"].includes(record.kind) || isTakenBack(record, records)) continue;
    if (record.kind === "reset") {
      changes = changes.filter(({ metric }) => metric !== record.metric);
      claimedAt.set(record.metric, record.body?.includes("claim") ? record.time : 0);
      continue;
    }
    if (record.time < claimedAt.get(record.metric) - DAY / 2) continue;
    if (["tally", "sum", "balance"].includes(record.kind)) {
      changes.push({ ...record, change: record.amount });
      continue;
    }
    const member = `${record.metric} ${record.member}`;
    const before = words.get(member);
    if (before && before.time > record.time) continue;
    words.set(member, record);
    if ((before?.kind ?? "off") !== record.kind) changes.push({ ...record, change: record.kind === "on" ? 1 : -1 });
  }
  return changes;
}

const sum = (changes) => changes.reduce((total, { change }) => total + change, 0);
const inSeries = (changes, metric) =>
  changes.filter((each) => each.metric === metric && !each.bot && each.kind !== "balance");
const dayIn = (timeZone, time) => new Date(time).toLocaleDateString("en-CA", { timeZone });

export function naiveCounts(log, subject, { metrics, now, timeZone }) {
  const changes = naiveChanges(log, subject);
  const countsOf = ({ name, kind }) => {
    const total = sum(changes.filter(({ metric, bot }) => metric === name && !bot));
    const today = sum(inSeries(changes, name).filter(({ time }) => dayIn(timeZone, time) === dayIn(timeZone, now)));
    const bots = sum(changes.filter(({ metric, bot }) => metric === name && bot));
    return { total, today, history: total - today, ...(kind !== "toggle" && { bots }) };
  };
  return Object.fromEntries(metrics.map((metric) => [metric.name, countsOf(metric)]));
}

/** A count for each interval between the edges. */
export function naiveSeries(log, subject, metric, edges) {
  const changes = inSeries(naiveChanges(log, subject), metric);
  return edges.slice(1).map((end, index) => sum(changes.filter(({ time }) => time >= edges[index] && time < end)));
}

export function naiveBreakdown(log, subject, metric, by) {
  const counts = new Map();
  for (const change of inSeries(naiveChanges(log, subject), metric))
    counts.set(change[by], (counts.get(change[by]) ?? 0) + 1);
  return counts;
}

/** The members who are on, with when they were turned on: newest first, then by the bytes of member and subject. No duplicates in `log`. */
export function naiveWords(log) {
  const latest = new Map();
  for (const record of log.filter(({ member }) => member !== null)) {
    const name = [record.subject, record.metric, record.member].join("\n");
    const before = latest.get(name);
    if (before?.time > record.time) continue;
    latest.set(name, { ...record, since: before?.kind === "on" ? before.since : record.time });
  }
  const bytes = ({ member, subject }) => Buffer.from(`${member}\0${subject}`);
  return [...latest.values()]
    .filter(({ kind }) => kind === "on")
    .map((word) => ({ ...word, time: word.since }))
    .sort((a, b) => b.time - a.time || bytes(a).compare(bytes(b)));
}

export function naiveTop(log, { kind, metric, window, limit, now, timeZone }) {
  const quarter = (time) => Math.floor(time / (DAY / 96));
  const days = Array.from({ length: window === "week" ? 7 : 1 }, (_, ago) => dayIn(timeZone, now - ago * DAY));
  const isWithin = ({ time }) =>
    window === "hour" ? quarter(time) >= quarter(now) - 4 : days.includes(dayIn(timeZone, time));
  return [...new Set(log.map(({ subject }) => subject))]
    .filter((subject) => subject.startsWith(`${kind}:`))
    .sort()
    .map((subject) => ({ subject, count: sum(inSeries(naiveChanges(log, subject), metric).filter(isWithin)) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count)
    .slice(0, limit);
}
