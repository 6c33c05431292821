import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { believableTime, isoTime } from "../../core/calendar.ts";
import { hasActors } from "../../core/counts/metrics.ts";
import { BadRequest } from "../../core/errors.ts";
import { FRESHNESS, type Reason, TIME } from "../../core/shapes.ts";
import { SELF_FOLLOW } from "../../producers/events/parse-event.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { activity } from "../../schemas/activity.ts";
import type { Scope } from "../../schemas/command.ts";
import { parsePlace } from "../../schemas/counts/member-index.ts";
import { isSelfFollow } from "../../schemas/feeds/post.ts";
import { nameProblem, quoted, subjectProblem } from "../../schemas/text.ts";
import { spoolEvents } from "../events/spool-events.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { idempotentSeed, proxySeed } from "../http/idempotency.ts";
import { list, paging } from "../http/paging.ts";
import { AFTER, TIME_OR_DAY, WRITTEN } from "../http/shapes.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { type Listing, listMembers } from "./members.ts";

/** What the routes of toggles and of follows share. */

const STATE = { on: z.boolean(), liked: z.boolean().optional().describe("The same, for likes") };

const decoded = (cursor: string): string => Buffer.from(cursor, "base64url").toString();
const PAGING = paging((text) => {
  const { name = "" } = parsePlace(decoded(text)) ?? {};
  return nameProblem(name) && subjectProblem(name) ? undefined : decoded(text);
});

export const TURNS = {
  scopes: ["events"] as Scope[],
  query: { time: TIME_OR_DAY.describe("Of a member's words, the latest wins. Default: now.") },
  takesKey: true as const,
  status: 202,
  answer: z.object({ ...STATE, time: TIME, ...WRITTEN }),
};

export const READS_STATE = {
  scopes: ["read"] as Scope[],
  query: AFTER,
  answer: z.object({ ...STATE, time: TIME.nullable().describe("Since when it is on"), ...FRESHNESS }),
};

export const listsMembers = <Fields extends z.ZodRawShape>(fields: Fields) => ({
  scopes: ["read"] as Scope[],
  query: { ...PAGING, ...AFTER },
  answer: list(z.object({ ...fields, time: TIME })).extend(FRESHNESS),
});

export function stateOf(metric: string, on: boolean) {
  return metric === "like" ? { on, liked: on } : { on };
}

export async function setToggle(
  ports: ApiPorts,
  request: FastifyRequest & { query: z.infer<z.ZodObject<typeof TURNS.query>> },
  { subject, metric, member, on }: { subject: string; metric: string; member: string; on: boolean },
) {
  const now = ports.now();
  const named = request.query.time?.(ports.calendar.timeZone);
  const time = believableTime(named ?? now, now);
  if (await isForeign(ports.links, request.apiKey, subject)) {
    throw new BadRequest("not-your-link", `${quoted(bareName(subject))} is another user's link.`);
  }
  // A retry is a duplicate, and so cannot undo a word that came in between.
  const said = `${request.method} ${metric} ${member}${named === undefined ? "" : `\t${named}`}`;
  const seed = idempotentSeed(request, said) ?? proxySeed(ports, request);
  const id = seed?.toString("base64url", 0, 12);
  const actor = hasActors(metric) ? member : null;
  const word = activity({ kind: on ? "on" : "off", subject, metric, time, member, actor, id });
  if (isSelfFollow(word)) throw new BadRequest(SELF_FOLLOW.code, `${SELF_FOLLOW.message}.`);
  const token = await spoolEvents(ports, [{ kind: "event", event: word, needsOrderedTime: time !== named }]);
  return { ...stateOf(metric, on), time: isoTime(word.time), token };
}

export async function membersPage<Shown>(
  ports: ApiPorts,
  { limit, cursor }: z.infer<z.ZodObject<typeof PAGING>>,
  listing: Listing,
  { doubts, show }: { doubts: Reason[]; show(name: string): Shown },
) {
  const { items, next, ...freshness } = await listMembers(ports, listing, { limit, after: cursor, doubts });
  return {
    items: items.map(({ name, time }) => ({ ...show(name), time: isoTime(time) })),
    next: next && Buffer.from(next).toString("base64url"),
    ...freshness,
  };
}
