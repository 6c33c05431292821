import { z } from "zod";
import { isoTime } from "../../core/calendar.ts";
import { COUNT, FRESHNESS, TEXT } from "../../core/shapes.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { totalCell, totalsRow } from "../../schemas/counts/rows.ts";
import { followKey } from "../../schemas/feeds/feed-keys.ts";
import { decodeFollow } from "../../schemas/feeds/feed-values.ts";
import { FOLLOW, userOf, userSubject } from "../../schemas/feeds/post.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { membersOf, subjectsOf } from "../counts/members.ts";
import type { MergedRow } from "../counts/merged-rows.ts";
import { listsMembers, membersPage, READS_STATE, setToggle, TURNS } from "../counts/toggles.ts";
import { freshnessOf } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { beginFeedRead } from "../http/read-request.ts";
import { AFTER, USER } from "../http/shapes.ts";
import { stored } from "../http/stored-names.ts";
import { readFollowing } from "./following.ts";

const operation = operationsOf("Follows");

const OF_PAIR = { params: { user: USER, other: stored(USER.describe("The user who is followed")) } };
const OF_USERS = { params: { user: USER }, ...listsMembers({ user: TEXT }) };

const START = operation({ id: "follow", summary: "Follow another user", ...OF_PAIR, ...TURNS });
const STOP = operation({ id: "unfollow", summary: "Stop following", ...OF_PAIR, ...TURNS });
const GET_FOLLOW = operation({
  id: "getFollow",
  summary: "Whether one user follows another",
  ...OF_PAIR,
  ...READS_STATE,
});
const FOLLOWERS = operation({ id: "listFollowers", summary: "A user's followers, newest first", ...OF_USERS });
const FOLLOWING = operation({ id: "listFollowing", summary: "Whom a user follows, newest first", ...OF_USERS });

const GET_USER = operation({
  id: "getUser",
  summary: "How many follow a user, and how many they follow",
  scopes: ["read"],
  params: { user: USER },
  query: AFTER,
  answer: z.object({ user: TEXT, followers: COUNT, following: COUNT, ...FRESHNESS }),
});

/** A follow is the toggle `follow` on the subject of the one who is followed. */
export function followRoutes(app: App, ports: ApiPorts): void {
  const ofPair = "/users/:user/following/:other";

  for (const [method, options, on] of [
    ["put", START, true],
    ["delete", STOP, false],
  ] as const) {
    app[method](ofPair, options, async (request) => {
      const { user, other } = request.params;
      return setToggle(ports, request, { subject: userSubject(other), metric: FOLLOW, member: bareName(user), on });
    });
  }

  app.get(ofPair, GET_FOLLOW, async ({ params, query }) => {
    const key = followKey(params.user, params.other);
    const read = await beginFeedRead(ports, query);
    const row = (await read.rows([key])).get(key);
    const { on = false, since } = read.decoded(() => decodeFollow(row?.value)) ?? {};
    return { on, time: on ? isoTime(since) : null, ...freshnessOf([read.seen]) };
  });

  app.get("/users/:user/followers", FOLLOWERS, async ({ params, query }) => {
    const listing = membersOf(userSubject(params.user), FOLLOW, ports.partitions);
    const doubts = await awaitWholeWrite(ports, query.after);
    return membersPage(ports, query, listing, { doubts, show: (user) => ({ user }) });
  });

  app.get("/users/:user/following", FOLLOWING, async ({ params, query }) => {
    const isHidden = async (subject: string): Promise<boolean> => userOf(subject) === undefined;
    const listing = { ...subjectsOf(params.user, FOLLOW, ports.partitions), isHidden };
    const doubts = await awaitWholeWrite(ports, query.after);
    return membersPage(ports, query, listing, { doubts, show: (subject) => ({ user: userOf(subject) as string }) });
  });

  app.get("/users/:user", GET_USER, async ({ params: { user }, query }) => {
    const row = totalsRow(userSubject(user));
    const read = await beginFeedRead(ports, query);
    const [following, rows] = await Promise.all([readFollowing(read, user), ports.rows.read([row])]);
    const totals = rows.get(row) as MergedRow;
    const followers = Math.max(0, totals.cells.get(totalCell(FOLLOW)) ?? 0);
    return { user: bareName(user), followers, following: following.length, ...freshnessOf([read.seen, totals]) };
  });
}
