import { subscribe } from "node:diagnostics_channel";
import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished } from "vitest";
import { PROBLEM } from "../../serving/http/problems.ts";
import { errorsOf } from "../../serving/openapi/document.ts";

let faults = [];

/** Fails the test if a server in this process says or takes anything that the OpenAPI document does not have. */
export function checkAgainstDocument() {
  faults = [];
  onTestFinished(() => expect(faults.splice(0)).toEqual([]));
}

function faultOf({ method, routeOptions, query }, status, payload, type) {
  const operation = method === "HEAD" ? undefined : routeOptions.config?.operation;
  if (!operation || status === 500) return undefined;
  if (status >= 400) {
    if (!errorsOf(operation).includes(status)) return "is not listed";
    return PROBLEM.safeParse(JSON.parse(payload)).error?.message;
  }
  if (status !== (operation.status ?? 200)) return "is not its status";
  const unlisted = Object.keys(query).find((name) => !operation.query?.[name]);
  if (unlisted) return `took ${unlisted}`;
  if (Array.isArray(operation.answer) || operation.alsoAs?.includes(type?.split(";")[0])) return undefined;
  const answer = JSON.parse(payload);
  const { data, error } = operation.answer.safeParse(answer);
  return error?.message ?? (isDeepStrictEqual(data, answer) ? undefined : `has an unlisted field: ${payload}`);
}

subscribe("fastify.initialization", ({ fastify }) =>
  fastify.addHook("onSend", (request, reply, payload, done) => {
    const { statusCode } = reply;
    const fault = faultOf(request, statusCode, payload, reply.getHeader("content-type"));
    if (fault) faults.push(`${request.method} ${request.routeOptions.url} ${statusCode} ${fault}`);
    done();
  }),
);
