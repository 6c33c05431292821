import type { FastifyInstance } from "fastify";
import type { ApiPorts } from "../http/api-ports.ts";

/** For administrators. It answers 200 whatever is down, and the body says what is. */
export function pipelineRoute(app: FastifyInstance, { pipeline }: ApiPorts): void {
  app.get("/pipeline", () => pipeline.read());
}
