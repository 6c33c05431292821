import type { FastifyInstance } from "fastify";
import { addDays } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { DAY_MS, MAX_VISITOR_DAYS } from "../../core/limits.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import { needs } from "../access/admit.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { checkedSubject, Parameters, type Query } from "../http/parameters.ts";
import { findMetric, type OfSubject, prepare, type Read, subjectsIn } from "../http/read-request.ts";
import { visibleFrom } from "../links/earlier-link.ts";
import { readBreakdown } from "./breakdown.ts";
import { type Counts, readCounts } from "./counts.ts";
import { readSeries } from "./series.ts";
import { readVisitors } from "./visitors.ts";

const DEFAULT_RANGE_MS = { hour: DAY_MS, day: 30 * DAY_MS };
const DEFAULT_VISITOR_DAYS = 30;

export function countRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const { calendar, directory, now, rows } = ports;

  const reads = needs("read");

  async function counts(request: Read, subjects: string[]): Promise<Counts[]> {
    const viewer = new Parameters(request.query).name("viewer");
    const doubts = await prepare(ports, request, subjects);
    const fromOf = (subject: string): Promise<number> => visibleFrom(ports, request.apiKey, subject);
    const shownFrom = viewer === undefined ? undefined : await Promise.all(subjects.map(fromOf));
    const today = calendar.dayOf(now());
    return readCounts(rows, { subjects, metrics: directory.metrics, today, viewer, shownFrom, doubts });
  }

  const metricOf = (query: Parameters) => findMetric(ports, query.text("metric") ?? "click");

  app.get<{ Querystring: Query }>("/counts", reads, async (request) => {
    return { items: await counts(request, subjectsIn(new Parameters(request.query))) };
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
    const doubts = (await prepare(ports, request, [subject]))(subject);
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
    const doubts = (await prepare(ports, request, [subject]))(subject);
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
    const doubts = (await prepare(ports, request, [subject]))(subject);
    return { ...(await readVisitors(rows, { subject, first, last, doubts })), next: null };
  });
}
