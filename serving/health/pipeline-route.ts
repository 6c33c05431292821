import { PIPELINE_STATE } from "../../core/ports/pipeline.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";

const operation = operationsOf("Health");

const GET_PIPELINE = operation({
  id: "getPipeline",
  summary: "How far each stage has come. It answers whatever is down, and a figure is null when its store cannot say.",
  scopes: ["admin"],
  isForOperator: true,
  answer: PIPELINE_STATE,
});

export function pipelineRoute(app: App, { pipeline }: ApiPorts): void {
  app.get("/pipeline", GET_PIPELINE, () => pipeline.read());
}
