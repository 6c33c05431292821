import type { FastifyInstance } from "fastify";
import { BadRequest, unlessOutage } from "../../core/errors.ts";
import { DAY_MS, MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import type { Metric } from "../../core/metrics.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import { quoted } from "../../schemas/text.ts";
import { awaitWrite } from "../await-write.ts";
import { readBreakdown } from "../breakdown.ts";
import { type Counts, readCounts } from "../counts.ts";
import type { Reason } from "../merged-rows.ts";
import { readSeries } from "../series.ts";
import type { ApiPorts } from "./api-ports.ts";
import { checkedSubject, Parameters, type Query } from "./parameters.ts";

const DEFAULT_RANGE_MS = { hour: DAY_MS, day: 30 * DAY_MS };

type OfSubject = { Params: { subject: string }; Querystring: Query };

export function countRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const { calendar, directory, now, rows } = ports;

  async function afterWrite(query: Parameters, subjects: string[]): Promise<(subject: string) => Reason[]> {
    const token = query.token("after");
    return token ? awaitWrite(ports, token, subjects) : () => [];
  }

  async function counts(query: Parameters, subjects: string[]): Promise<Counts[]> {
    const doubts = await afterWrite(query, subjects);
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

  app.get<{ Querystring: Query }>("/counts", async (request) => {
    const query = new Parameters(request.query);
    const subjects = query.all("subject");
    if (subjects.length === 0 || subjects.length > MAX_SUBJECTS_PER_READ) {
      throw new BadRequest("invalid-parameter", `subject must be given 1 to ${MAX_SUBJECTS_PER_READ} times.`);
    }
    return { items: await counts(query, subjects.map(checkedSubject)) };
  });

  app.get<OfSubject>("/counts/:subject", async (request) => {
    return (await counts(new Parameters(request.query), [checkedSubject(request.params.subject)]))[0];
  });

  app.get<OfSubject>("/counts/:subject/series", async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const metric = (await metricOf(query)).name;
    const interval = query.oneOf("interval", ["hour", "day"], "day");
    const timeZone = query.timeZone("tz") ?? calendar.timeZone;
    const to = query.time("to", timeZone) ?? now() + 1;
    const from = query.time("from", timeZone) ?? Math.max(0, to - DEFAULT_RANGE_MS[interval]);
    const doubts = (await afterWrite(query, [subject]))(subject);
    return {
      ...(await readSeries(rows, calendar, { subject, metric, from, to, interval, timeZone, doubts })),
      next: null,
    };
  });

  app.get<OfSubject>("/counts/:subject/breakdown", async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const metric = await metricOf(query);
    if (metric.kind !== "tally")
      throw new BadRequest("no-breakdown", `${metric.name} is a toggle, and only tallies have breakdowns.`);
    const [by, from, to, page] = [query.oneOf("by", DIMENSIONS), query.day("from"), query.day("to"), query.pager()];
    if (from && to && from >= to) throw new BadRequest("invalid-range", "from must be before to, which is exclusive.");
    const doubts = (await afterWrite(query, [subject]))(subject);
    const breakdown = await readBreakdown(ports, rows, { subject, metric: metric.name, by, from, to, doubts });
    return { ...breakdown, ...page(breakdown.items) };
  });
}
