import type { FastifyInstance } from "fastify";
import type { ApiKey } from "../../core/api-keys.ts";
import { addDays } from "../../core/calendar.ts";
import { BadRequest, unlessOutage } from "../../core/errors.ts";
import { DAY_MS, MAX_SUBJECTS_PER_READ, MAX_VISITOR_DAYS } from "../../core/limits.ts";
import type { Metric } from "../../core/metrics.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import { quoted } from "../../schemas/text.ts";
import { awaitWrite } from "../await-write.ts";
import { readBreakdown } from "../breakdown.ts";
import { type Counts, readCounts } from "../counts.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import type { Reason } from "../merged-rows.ts";
import { readSeries } from "../series.ts";
import { readVisitors } from "../visitors.ts";
import { needs } from "./access.ts";
import type { ApiPorts } from "./api-ports.ts";
import { checkedSubject, Parameters, type Query } from "./parameters.ts";

const DEFAULT_RANGE_MS = { hour: DAY_MS, day: 30 * DAY_MS };
const DEFAULT_VISITOR_DAYS = 30;

type Read = { apiKey: ApiKey; query: Query };
type OfSubject = { Params: { subject: string }; Querystring: Query };

export function countRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const { calendar, directory, now, rows } = ports;

  const reads = needs("read");

  /** Checks that the key may read the subjects, and waits for the write that the request names. */
  async function prepare({ apiKey, query }: Read, subjects: string[]): Promise<(subject: string) => Reason[]> {
    const token = new Parameters(query).token("after");
    const verdicts = await Promise.all(subjects.map((subject) => isForeign(ports.links, apiKey, subject)));
    const foreign = subjects[verdicts.indexOf(true)];
    if (foreign !== undefined) throw new BadRequest("not-your-link", `${quoted(foreign)} is another user's link.`);
    return token ? awaitWrite(ports, token, subjects) : () => [];
  }

  async function counts(request: Read, subjects: string[]): Promise<Counts[]> {
    const doubts = await prepare(request, subjects);
    return readCounts(rows, { subjects, metrics: directory.metrics, today: calendar.dayOf(now()), doubts });
  }

  async function metricOf(query: Parameters): Promise<Metric> {
    const name = query.text("metric") ?? "click";
    const find = (): Metric | undefined => directory.metrics.find((metric) => metric.name === name);
    if (!find()) await unlessOutage(directory.refresh());
    const metric = find();
    if (metric) return metric;
    const known = directory.metrics.map((each) => each.name).join(", ");
    throw new BadRequest("unknown-metric", `metric must be one of ${known}, not ${quoted(name)}.`);
  }

  app.get<{ Querystring: Query }>("/counts", reads, async (request) => {
    const query = new Parameters(request.query);
    const subjects = query.all("subject");
    if (subjects.length === 0 || subjects.length > MAX_SUBJECTS_PER_READ) {
      throw new BadRequest("invalid-parameter", `subject must be given 1 to ${MAX_SUBJECTS_PER_READ} times.`);
    }
    return { items: await counts(request, subjects.map(checkedSubject)) };
  });

  app.get<OfSubject>("/counts/:subject", reads, async (request) => {
    return (await counts(request, [checkedSubject(request.params.subject)]))[0];
  });

  app.get<OfSubject>("/counts/:subject/series", reads, async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const metric = (await metricOf(query)).name;
    const interval = query.oneOf("interval", ["hour", "day"], "day");
    const timeZone = query.timeZone("tz") ?? calendar.timeZone;
    const to = query.time("to", timeZone) ?? now() + 1;
    const from = query.time("from", timeZone) ?? Math.max(0, to - DEFAULT_RANGE_MS[interval]);
    const doubts = (await prepare(request, [subject]))(subject);
    return {
      ...(await readSeries(rows, calendar, { subject, metric, from, to, interval, timeZone, doubts })),
      next: null,
    };
  });

  app.get<OfSubject>("/counts/:subject/breakdown", reads, async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const metric = await metricOf(query);
    if (metric.kind !== "tally")
      throw new BadRequest("no-breakdown", `${metric.name} is a toggle, and only tallies have breakdowns.`);
    const [by, from, to, page] = [query.oneOf("by", DIMENSIONS), query.day("from"), query.day("to"), query.pager()];
    if (from && to && from >= to) throw new BadRequest("invalid-range", "from must be before to, which is exclusive.");
    const doubts = (await prepare(request, [subject]))(subject);
    const breakdown = await readBreakdown(ports, rows, { subject, metric: metric.name, by, from, to, doubts });
    return { ...breakdown, ...page(breakdown.items) };
  });

  app.get<OfSubject>("/counts/:subject/visitors", reads, async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const last = addDays(query.day("to") ?? addDays(calendar.dayOf(now()), 1), -1);
    const first = query.day("from") ?? addDays(last, 1 - DEFAULT_VISITOR_DAYS);
    if (first > last) throw new BadRequest("invalid-range", "from must be before to, which is exclusive.");
    if (first <= addDays(last, -MAX_VISITOR_DAYS)) {
      throw new BadRequest("range-too-wide", `Visitors are read for at most ${MAX_VISITOR_DAYS} days.`);
    }
    const doubts = (await prepare(request, [subject]))(subject);
    return { ...(await readVisitors(rows, { subject, first, last, doubts })), next: null };
  });
}
