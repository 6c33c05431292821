import type { FastifyInstance, FastifyRequest } from "fastify";
import { believableTime, isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { hasActors, type Metric } from "../../core/metrics.ts";
import { activity } from "../../schemas/activity.ts";
import { parsePlace } from "../../schemas/member-index.ts";
import { memberRow, totalsRow } from "../../schemas/rows.ts";
import { nameProblem, quoted } from "../../schemas/text.ts";
import { encodeToken } from "../../schemas/token.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { freshnessOf, type Reason } from "../freshness.ts";
import { foreignUnlessDown, isForeign } from "../links/foreign-subjects.ts";
import { type Listing, listWords, membersOf, subjectsOf } from "../members.ts";
import type { MergedRow } from "../merged-rows.ts";
import { needs } from "./access.ts";
import type { ApiPorts } from "./api-ports.ts";
import { idempotentSeed } from "./idempotency.ts";
import { checkedSubject, Parameters, type Query } from "./parameters.ts";
import { findMetric, prepare } from "./read-request.ts";

type Route = { Params: { subject: string; toggles: string; member: string }; Querystring: Query };

/** A toggle is named in a path by its name and an s. */
const pluralOf = ({ kind, name }: Metric): string | undefined => (kind === "toggle" ? `${name}s` : undefined);
const pluralWithActors = (metric: Metric): string | undefined =>
  hasActors(metric.name) ? pluralOf(metric) : undefined;

function checkedMember(member: string): string {
  const problem = nameProblem(member);
  if (problem) throw new BadRequest("invalid-parameter", `The actor ${quoted(member)} ${problem}.`);
  return member;
}

function stateOf({ name }: Metric, on: boolean): object {
  return name === "like" ? { on, liked: on } : { on };
}

export function toggleRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const ofMember = "/subjects/:subject/:toggles/:member";

  async function say(request: FastifyRequest<Route>, on: boolean): Promise<object> {
    const [subject, member] = [checkedSubject(request.params.subject), checkedMember(request.params.member)];
    const metric = await findMetric(ports, request.params.toggles, pluralOf);
    const now = ports.now();
    const time = believableTime(new Parameters(request.query).time("time", ports.calendar.timeZone) ?? now, now);
    if (await foreignUnlessDown(ports.links, request.apiKey, subject)) {
      throw new BadRequest("not-your-link", `${quoted(subject)} is another user's link.`);
    }
    // A retry is a duplicate, and so cannot undo a word that came in between.
    const id = idempotentSeed(request, `${request.method} ${metric.name} ${member}`)?.toString("base64url", 0, 12);
    const actor = hasActors(metric.name) ? member : null;
    const word = activity({ kind: on ? "on" : "off", subject, metric: metric.name, time, member, actor, id });
    const { token } = await ports.producer.send([word]);
    return { ...stateOf(metric, on), time: isoTime(time), token: encodeToken(token) };
  }

  async function page(query: Parameters, listing: Listing, field: string, doubts: () => Promise<Reason[]>) {
    const decoded = (cursor: string): string => Buffer.from(cursor, "base64url").toString();
    const cursor = query.cursor((text) => !nameProblem(parsePlace(decoded(text))?.name ?? ""));
    const asked = { limit: query.limit(), after: cursor && decoded(cursor), doubts: await doubts() };
    const { items, next, ...freshness } = await listWords(ports, listing, asked);
    return {
      items: items.map(({ name, time }) => ({ [field]: name, time: isoTime(time) })),
      next: next && Buffer.from(next).toString("base64url"),
      ...freshness,
    };
  }

  app.put<Route>(ofMember, needs("events"), async (request, reply) => reply.code(202).send(await say(request, true)));
  app.delete<Route>(ofMember, needs("events"), async (request, reply) =>
    reply.code(202).send(await say(request, false)),
  );

  app.get<Route>(ofMember, needs("read"), async (request) => {
    const subject = checkedSubject(request.params.subject);
    const metric = await findMetric(ports, request.params.toggles, pluralOf);
    const row = memberRow(subject, metric.name, checkedMember(request.params.member));
    const doubts = (await prepare(ports, request, [subject]))(subject);
    // The totals can show that history has no member to look for.
    const word = (await ports.rows.read([row, totalsRow(subject)])).get(row) as MergedRow;
    return {
      ...stateOf(metric, word.onSince !== undefined),
      time: isoTime(word.onSince),
      ...freshnessOf([word], doubts),
    };
  });

  app.get<Route>("/subjects/:subject/:toggles", needs("read"), async (request) => {
    const subject = checkedSubject(request.params.subject);
    const { name } = await findMetric(ports, request.params.toggles, pluralOf);
    const doubts = async () => (await prepare(ports, request, [subject]))(subject);
    const field = hasActors(name) ? "actor" : "commentId";
    return page(new Parameters(request.query), membersOf(subject, name, ports.partitions), field, doubts);
  });

  app.get<Route>("/users/:member/:toggles", needs("read"), async ({ apiKey, params, query: given }) => {
    const query = new Parameters(given);
    const { name } = await findMetric(ports, params.toggles, pluralWithActors);
    const doubts = () => awaitWholeWrite(ports, query.token("after"));
    const isHidden = (subject: string): Promise<boolean> => isForeign(ports.links, apiKey, subject);
    return page(
      query,
      { ...subjectsOf(checkedMember(params.member), name, ports.partitions), isHidden },
      "subject",
      doubts,
    );
  });
}
