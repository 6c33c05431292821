import type { FastifyInstance, FastifyRequest } from "fastify";
import { isoTime } from "../../core/calendar.ts";
import { hasActors, type Metric } from "../../core/counts/metrics.ts";
import { BadRequest } from "../../core/errors.ts";
import { memberRow, totalsRow } from "../../schemas/counts/rows.ts";
import { nameProblem, quoted } from "../../schemas/text.ts";
import { needs } from "../access/admit.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { freshnessOf } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { checkedSubject, Parameters, type Query } from "../http/parameters.ts";
import { findMetric, prepare } from "../http/read-request.ts";
import { visibleFrom } from "../links/earlier-link.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { membersOf, subjectsOf } from "./members.ts";
import type { MergedRow } from "./merged-rows.ts";
import { sayWord, stateOf, wordsPage } from "./words.ts";

type Route = { Params: { subject: string; toggles: string; member: string }; Querystring: Query };
type OfUser = { Params: { user: string; toggles: string }; Querystring: Query };

/** A toggle is named in a path by its name and an s. */
const pluralOf = ({ kind, name }: Metric): string | undefined => (kind === "toggle" ? `${name}s` : undefined);
const pluralWithActors = (metric: Metric): string | undefined =>
  hasActors(metric.name) ? pluralOf(metric) : undefined;

function checkedMember(member: string): string {
  const problem = nameProblem(member);
  if (problem) throw new BadRequest("invalid-parameter", `The actor ${quoted(member)} ${problem}.`);
  return member;
}

export function toggleRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const ofMember = "/subjects/:subject/:toggles/:member";

  async function say(request: FastifyRequest<Route>, on: boolean): Promise<object> {
    const [subject, member] = [checkedSubject(request.params.subject), checkedMember(request.params.member)];
    const metric = await findMetric(ports, request.params.toggles, pluralOf);
    return sayWord(ports, request, { subject, metric: metric.name, member, on });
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
    const isOn = (word.onSince ?? -1) >= (await visibleFrom(ports, request.apiKey, subject));
    return { ...stateOf(metric.name, isOn), time: isOn ? isoTime(word.onSince) : null, ...freshnessOf([word], doubts) };
  });

  app.get<Route>("/subjects/:subject/:toggles", needs("read"), async (request) => {
    const subject = checkedSubject(request.params.subject);
    const { name } = await findMetric(ports, request.params.toggles, pluralOf);
    const doubts = async () => (await prepare(ports, request, [subject]))(subject);
    const field = hasActors(name) ? "actor" : "commentId";
    const from = await visibleFrom(ports, request.apiKey, subject);
    const listing = { ...membersOf(subject, name, ports.partitions), from };
    return wordsPage(ports, new Parameters(request.query), listing, { doubts, show: (name) => ({ [field]: name }) });
  });

  app.get<OfUser>("/users/:user/:toggles", needs("read"), async ({ apiKey, params, query: given }) => {
    const query = new Parameters(given);
    const { name } = await findMetric(ports, params.toggles, pluralWithActors);
    const doubts = () => awaitWholeWrite(ports, query.token("after"));
    const isHidden = async (subject: string, time: number): Promise<boolean> =>
      (await isForeign(ports.links, apiKey, subject)) || time < (await visibleFrom(ports, apiKey, subject));
    const listing = { ...subjectsOf(checkedMember(params.user), name, ports.partitions), isHidden };
    return wordsPage(ports, query, listing, { doubts, show: (subject) => ({ subject }) });
  });
}
