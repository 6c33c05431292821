import type { FastifyInstance } from "fastify";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { DAY_MS, MAX_CLOCK_LEAD_MS, MAX_EVENT_RANGE_DAYS } from "../../core/limits.ts";
import type { FoundEvent } from "../../core/ports/event-finder.ts";
import { isCounted, typeOf } from "../../schemas/activity.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import { needs } from "../access/admit.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { checkedSubject, Parameters } from "../http/parameters.ts";
import { type OfSubject, prepare } from "../http/read-request.ts";
import { visibleFrom } from "../links/earlier-link.ts";

export function rawEventRoute(app: FastifyInstance, ports: ApiPorts): void {
  function shown(event: FoundEvent): object {
    const { id, subject, actor, member, amount, bot, country, referrer, browser, os, device } = event;
    const [time, arrived] = [event.time, event.arrivedAt].map(isoTime);
    const place = { arrived, partition: partitionOf(subject, ports.partitions), offset: offsetOf(event.position) };
    return {
      id,
      type: typeOf(event),
      subject,
      time,
      actor,
      member,
      amount,
      bot,
      country,
      referrer,
      browser,
      os,
      device,
      ...place,
    };
  }

  app.get<OfSubject>("/subjects/:subject/events", needs("read"), async (request) => {
    const query = new Parameters(request.query);
    const subject = checkedSubject(request.params.subject);
    const { timeZone } = ports.calendar;
    const to = query.time("to", timeZone) ?? ports.now() + MAX_CLOCK_LEAD_MS;
    const from = query.time("from", timeZone) ?? Math.max(0, to - DAY_MS - (query.text("to") ? 0 : MAX_CLOCK_LEAD_MS));
    if (from >= to) throw new BadRequest("invalid-range", "from must be before to.");
    if (to - from > MAX_EVENT_RANGE_DAYS * DAY_MS) {
      throw new BadRequest("range-too-wide", `Events are read for at most ${MAX_EVENT_RANGE_DAYS} days.`);
    }
    const start = Number(query.cursor((text) => /^\d{13,16}$/.test(text) && Number.isSafeInteger(Number(text))) ?? 0);
    const limit = query.limit();
    const reasons = (await prepare(ports, request, [subject]))(subject);
    const firstShown = Math.max(from, await visibleFrom(ports, request.apiKey, subject));
    const { events, next } = await ports.findEvents({ subject, from: firstShown, to, start, limit });
    return {
      // A post is shown by its own routes, which know its audience.
      items: events.filter(isCounted).map(shown),
      next: next === null ? null : String(next),
      partial: reasons.length > 0,
      reasons,
    };
  });
}
