import type { FastifyInstance, FastifyRequest } from "fastify";
import { isoTime } from "../../core/calendar.ts";
import { totalCell, totalsRow } from "../../schemas/counts/rows.ts";
import { followKey } from "../../schemas/feeds/feed-keys.ts";
import { decodeFollow } from "../../schemas/feeds/feed-values.ts";
import { FOLLOW, userOf, userSubject } from "../../schemas/feeds/post.ts";
import { needs } from "../access/admit.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { membersOf, subjectsOf } from "../counts/members.ts";
import type { MergedRow } from "../counts/merged-rows.ts";
import { sayWord, wordsPage } from "../counts/words.ts";
import { freshnessOf } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { checkedUser, Parameters, type Query } from "../http/parameters.ts";
import { beginFeedRead } from "../http/read-request.ts";
import { readFollowing } from "./following.ts";

type Route = { Params: { user: string; other: string }; Querystring: Query };

/** A follow is the toggle `follow` on the subject of the one who is followed. */
export function followRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const [reads, writes] = [needs("read"), needs("events")];
  const ofPair = "/users/:user/following/:other";

  function say(request: FastifyRequest<Route>, on: boolean): Promise<object> {
    const [member, other] = [checkedUser(request.params.user), checkedUser(request.params.other)];
    return sayWord(ports, request, { subject: userSubject(other), metric: FOLLOW, member, on });
  }

  app.put<Route>(ofPair, writes, async (request, reply) => reply.code(202).send(await say(request, true)));
  app.delete<Route>(ofPair, writes, async (request, reply) => reply.code(202).send(await say(request, false)));

  app.get<Route>(ofPair, reads, async ({ params, query }) => {
    const key = followKey(checkedUser(params.user), checkedUser(params.other));
    const read = await beginFeedRead(ports, new Parameters(query));
    const row = (await read.rows([key])).get(key);
    const { on = false, since } = read.decoded(() => decodeFollow(row?.value)) ?? {};
    return { on, time: on ? isoTime(since) : null, ...freshnessOf([read.seen]) };
  });

  app.get<Route>("/users/:user/followers", reads, async ({ params, query: given }) => {
    const query = new Parameters(given);
    const listing = membersOf(userSubject(checkedUser(params.user)), FOLLOW, ports.partitions);
    const doubts = () => awaitWholeWrite(ports, query.token("after"));
    return wordsPage(ports, query, listing, { doubts, show: (user) => ({ user }) });
  });

  app.get<Route>("/users/:user/following", reads, async ({ params, query: given }) => {
    const query = new Parameters(given);
    const isHidden = async (subject: string): Promise<boolean> => userOf(subject) === undefined;
    const listing = { ...subjectsOf(checkedUser(params.user), FOLLOW, ports.partitions), isHidden };
    const doubts = () => awaitWholeWrite(ports, query.token("after"));
    return wordsPage(ports, query, listing, { doubts, show: (subject) => ({ user: userOf(subject) }) });
  });

  app.get<Route>("/users/:user", reads, async ({ params, query }) => {
    const user = checkedUser(params.user);
    const row = totalsRow(userSubject(user));
    const read = await beginFeedRead(ports, new Parameters(query));
    const [following, rows] = await Promise.all([readFollowing(read, user), ports.rows.read([row])]);
    const totals = rows.get(row) as MergedRow;
    const followers = Math.max(0, totals.cells.get(totalCell(FOLLOW)) ?? 0);
    return { user, followers, following: following.length, ...freshnessOf([read.seen, totals]) };
  });
}
