import { DEFAULT_TOP_ITEMS } from "../../core/limits.ts";
import { kindProblem } from "../../schemas/text.ts";
import { awaitWholeWrite } from "../await-write.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { limitOf, NEXT } from "../http/paging.ts";
import { findMetric } from "../http/read-request.ts";
import { AFTER, OF_METRIC, oneOf, textWithout } from "../http/shapes.ts";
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
    ...AFTER,
  },
  answer: TOP.extend(NEXT),
});

export function topRoute(app: App, ports: ApiPorts): void {
  app.get("/top", GET_TOP, async ({ apiKey, query: { metric, after, ...asked } }) => {
    const top = await readTop(ports, {
      ...asked,
      metric: (await findMetric(ports, apiKey, metric)).name,
      doubts: await awaitWholeWrite(ports, after),
      isHidden: (subject) => isForeign(ports.links, apiKey, subject),
    });
    return { ...top, next: null };
  });
}
