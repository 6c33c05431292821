import type { FastifyRequest } from "fastify";
import { believableTime, isoTime } from "../../core/calendar.ts";
import { hasActors } from "../../core/counts/metrics.ts";
import { BadRequest } from "../../core/errors.ts";
import { SELF_FOLLOW } from "../../producers/events/parse-event.ts";
import { activity } from "../../schemas/activity.ts";
import { parsePlace } from "../../schemas/counts/member-index.ts";
import { isSelfFollow } from "../../schemas/feeds/post.ts";
import { nameProblem, quoted } from "../../schemas/text.ts";
import { spoolEvents } from "../events/spool-events.ts";
import type { Reason } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { idempotentSeed, proxySeed } from "../http/idempotency.ts";
import { Parameters, type Query } from "../http/parameters.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { type Listing, listWords } from "./members.ts";

/** What the routes of toggles and of follows share. */

export function stateOf(metric: string, on: boolean): object {
  return metric === "like" ? { on, liked: on } : { on };
}

export async function sayWord(
  ports: ApiPorts,
  request: FastifyRequest<{ Querystring: Query }>,
  { subject, metric, member, on }: { subject: string; metric: string; member: string; on: boolean },
): Promise<object> {
  const now = ports.now();
  const named = new Parameters(request.query).time("time", ports.calendar.timeZone);
  const time = believableTime(named ?? now, now);
  if (await isForeign(ports.links, request.apiKey, subject)) {
    throw new BadRequest("not-your-link", `${quoted(subject)} is another user's link.`);
  }
  // A retry is a duplicate, and so cannot undo a word that came in between.
  const said = `${request.method} ${metric} ${member}${named === undefined ? "" : `\t${named}`}`;
  const seed = idempotentSeed(request, said) ?? proxySeed(ports, request);
  const id = seed?.toString("base64url", 0, 12);
  const actor = hasActors(metric) ? member : null;
  const word = activity({ kind: on ? "on" : "off", subject, metric, time, member, actor, id });
  if (isSelfFollow(word)) throw new BadRequest(SELF_FOLLOW.code, `${SELF_FOLLOW.message}.`);
  const token = await spoolEvents(ports, [{ kind: "event", event: word, needsWordTime: time !== named }]);
  return { ...stateOf(metric, on), time: isoTime(word.time), token };
}

export async function wordsPage(
  ports: ApiPorts,
  query: Parameters,
  listing: Listing,
  { doubts, show }: { doubts(): Promise<Reason[]>; show(name: string): object },
): Promise<object> {
  const decoded = (cursor: string): string => Buffer.from(cursor, "base64url").toString();
  const cursor = query.cursor((text) => !nameProblem(parsePlace(decoded(text))?.name ?? ""));
  const asked = { limit: query.limit(), after: cursor && decoded(cursor), doubts: await doubts() };
  const { items, next, ...freshness } = await listWords(ports, listing, asked);
  return {
    items: items.map(({ name, time }) => ({ ...show(name), time: isoTime(time) })),
    next: next && Buffer.from(next).toString("base64url"),
    ...freshness,
  };
}
