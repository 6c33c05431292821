import { confinedUser } from "../../core/access/api-keys.ts";
import { DEFAULT_TOP_ITEMS } from "../../core/limits.ts";
import { kindProblem } from "../../schemas/text.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { ranksPosts, readTopPosts } from "../feeds/top-posts.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { limitOf, NEXT } from "../http/paging.ts";
import { beginFeedRead, findMetric } from "../http/read-request.ts";
import { AFTER, OF_METRIC, oneOf, textWithout, VIEWER } from "../http/shapes.ts";
import { stored } from "../http/stored-names.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { readTop, TOP, WINDOWS } from "./top.ts";

const operation = operationsOf("Counts");

const GET_TOP = operation({
  id: "getTop",
  summary: "The leading subjects of one kind",
  scopes: ["read"],
  query: {
    kind: stored(textWithout("The kind", kindProblem).default("link").describe("A subject's part before the colon")),
    ...OF_METRIC,
    window: oneOf(WINDOWS).default("today"),
    limit: limitOf(DEFAULT_TOP_ITEMS),
    ...VIEWER,
    ...AFTER,
  },
  answer: TOP.extend(NEXT),
});

export function topRoute(app: App, ports: ApiPorts): void {
  app.get("/top", GET_TOP, async ({ apiKey, query: { metric: name, after, viewer, ...asked } }) => {
    const metric = await findMetric(ports, apiKey, name);
    const query = {
      ...asked,
      asker: apiKey.user,
      followsWrite: after !== undefined,
      metric: name,
      isSum: metric.kind === "sum",
      doubts: await awaitWholeWrite(ports, after),
    };
    if (ranksPosts(query)) {
      const read = await beginFeedRead(ports, { after: query.doubts.length > 0 ? undefined : after });
      return { ...(await readTopPosts(ports, read, query, viewer)), next: null };
    }
    async function shownOf(subjects: string[]): Promise<string[]> {
      const areForeign = await Promise.all(subjects.map((subject) => isForeign(ports.links, apiKey, subject)));
      return subjects.filter((_, at) => !areForeign[at]);
    }
    return { ...(await readTop(ports, { ...query, user: confinedUser(apiKey), shownOf })), next: null };
  });
}
