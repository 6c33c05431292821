import { z } from "zod";
import { FATES } from "../../core/audit/explanation.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { requireOrder } from "../../core/intervals.ts";
import { DAY_MS, MAX_CLOCK_LEAD_MS, MAX_EVENT_RANGE_DAYS } from "../../core/limits.ts";
import type { FoundEvent } from "../../core/ports/event-finder.ts";
import { COUNT, DOUBTS, SUBJECT, TEXT, TIME } from "../../core/shapes.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { DIMENSIONS, typeOf } from "../../schemas/activity.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { list, paging } from "../http/paging.ts";
import { prepare } from "../http/read-request.ts";
import { AFTER, OF_SUBJECT, TIME_OR_DAY } from "../http/shapes.ts";
import { visibleFrom } from "../links/earlier-link.ts";

const operation = operationsOf("Events");

const RECEIVED = z.object({
  id: TEXT,
  type: TEXT,
  subject: SUBJECT,
  time: TIME,
  actor: TEXT.nullable(),
  member: TEXT.nullable(),
  amount: z.int(),
  properties: z.record(TEXT, TEXT),
  counted: z.boolean().describe("Whether it is part of its total now"),
  reason: z.enum(FATES).nullable().describe("Why not, as `explain` calls it"),
  bot: z.boolean(),
  botName: TEXT.nullable(),
  ...Object.fromEntries(DIMENSIONS.map((name) => [name, TEXT.nullable()])),
  arrived: TIME,
  partition: COUNT,
  offset: COUNT,
});

const LIST_EVENTS = operation({
  id: "listEvents",
  summary: `A subject's events as they were received, for at most ${MAX_EVENT_RANGE_DAYS} days`,
  scopes: ["read"],
  params: OF_SUBJECT,
  query: {
    from: TIME_OR_DAY.describe("Default: a day before `to`"),
    to: TIME_OR_DAY.describe("Exclusive"),
    ...paging((text) => (/^\d{13,16}$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : undefined)),
    ...AFTER,
  },
  answer: list(RECEIVED).extend(DOUBTS),
});

export function rawEventRoute(app: App, ports: ApiPorts): void {
  function shown(event: FoundEvent): z.infer<typeof RECEIVED> {
    const { subject, actor, member, amount, bot, botName, fate } = event;
    const said = {
      id: event.id as string,
      type: typeOf(event),
      subject: bareName(subject),
      time: isoTime(event.time),
      actor,
      member,
      amount,
      properties: event.properties ?? {},
      counted: fate === "counted",
      reason: fate === "counted" ? null : fate,
      bot,
      botName,
    };
    const place = { partition: partitionOf(subject, ports.partitions), offset: offsetOf(event.position) };
    const dimensions = Object.fromEntries(DIMENSIONS.map((name) => [name, event[name]]));
    return { ...said, ...dimensions, arrived: isoTime(event.arrivedAt), ...place };
  }

  app.get("/subjects/:subject/events", LIST_EVENTS, async (request) => {
    const [{ subject }, { query }] = [request.params, request];
    const { timeZone } = ports.calendar;
    const to = query.to?.(timeZone) ?? ports.now() + MAX_CLOCK_LEAD_MS;
    const from = query.from?.(timeZone) ?? Math.max(0, to - DAY_MS - (query.to ? 0 : MAX_CLOCK_LEAD_MS));
    requireOrder({ from, to });
    if (to - from > MAX_EVENT_RANGE_DAYS * DAY_MS) {
      throw new BadRequest("range-too-wide", `Events are read for at most ${MAX_EVENT_RANGE_DAYS} days.`);
    }
    const { cursor: start = 0, limit } = query;
    const reasons = (await prepare(ports, request, [subject]))(subject);
    const firstShown = Math.max(from, await visibleFrom(ports, request.apiKey, subject));
    const { events, next } = await ports.findEvents({ subject, from: firstShown, to, start, limit });
    return {
      items: events.map(shown),
      next: next === null ? null : String(next),
      partial: reasons.length > 0,
      reasons,
    };
  });
}
