import { z } from "zod";
import { STAGES } from "../../../core/ports/pipeline.ts";
import type { Operations } from "../operation.ts";
import { COUNT, TEXT, TIME } from "../shapes.ts";
import { FINISHED } from "./audits.ts";

const FIGURE = COUNT.nullable().describe("Null when its store cannot say");
const OK = z.object({ ok: z.literal(true) });

export const HEALTH: Operations = {
  "GET /healthz": { id: "getHealth", summary: "Whether the process runs", answer: OK },
  "GET /readyz": {
    id: "getReadiness",
    summary: "Whether the process can do its work",
    query: { role: z.array(TEXT).optional().describe("Default: api if the process has it, or else all of its roles") },
    answer: OK.extend({ degraded: z.array(TEXT).optional().describe("Stages that wait for a store") }),
  },
  "GET /metrics": { id: "getMetrics", summary: "Metrics for Prometheus", answer: ["text/plain"] },
  "GET /v1/pipeline": {
    id: "getPipeline",
    summary: "How far each stage has come. It answers whatever is down.",
    answer: z.object({
      at: TIME,
      mode: z.enum(["embedded", "cluster"]),
      spool: z.object({ bytes: FIGURE }),
      log: z.object({ records: FIGURE }),
      stages: z.record(z.enum(STAGES), z.object({ records: FIGURE, lag: FIGURE, asOf: TIME.nullable() })),
      lastReconcile: z
        .object({ run: TEXT, startedAt: TIME, finished: FINISHED, durationMs: z.number(), events: COUNT, drift: COUNT })
        .nullable(),
      deadLetters: FIGURE,
      problems: z.array(TEXT),
    }),
  },
};
