import { STATUS_CODES } from "node:http";
import type { FastifyReply } from "fastify";
import { BadRequest, messageOf, TallyhouseError } from "../../core/errors.ts";
import { MAX_REQUEST_BYTES } from "../../core/limits.ts";
import type { Logger } from "../../core/ports/logger.ts";

export interface Problem {
  status: number;
  code: string;
  detail: string;
  [more: string]: unknown;
}

export function sendProblem(reply: FastifyReply, problem: Problem): FastifyReply {
  if (problem.status === 503) reply.header("retry-after", "1");
  return reply
    .code(problem.status)
    .type("application/problem+json")
    .send({ title: STATUS_CODES[problem.status], ...problem });
}

const TOO_LARGE = new Set(["too-many-events"]);

export function problemOf(error: unknown, logger: Logger): Problem {
  if (error instanceof BadRequest) {
    return { status: TOO_LARGE.has(error.code) ? 413 : 400, code: error.code, detail: error.message };
  }
  if (error instanceof TallyhouseError) {
    // The message has servers' addresses, and the stages have put it in the log already.
    const detail = error.code === "spool-full" ? error.message : "A store is not available. Try again shortly.";
    return { status: 503, code: error.code, detail };
  }
  const { statusCode = 500 } = error as { statusCode?: number };
  if (statusCode === 413) {
    return { status: 413, code: "body-too-large", detail: `A request's body is at most ${MAX_REQUEST_BYTES} bytes.` };
  }
  if (statusCode < 500) return { status: statusCode, code: "invalid-request", detail: messageOf(error) };
  logger.error({ err: error }, "a request failed");
  return { status: 500, code: "internal-error", detail: "The server's log has the cause." };
}
