import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Health } from "../../core/ports/health.ts";
import type { Pipeline } from "../../core/ports/pipeline.ts";
import type { Spool } from "../../core/ports/spool.ts";
import { pipelineGauges } from "./pipeline-gauges.ts";

const SECONDS_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

export interface GaugePorts {
  spool: Pick<Spool, "depth">;
  maxSpoolBytes: number;
  health: Health;
  /** Undefined for a process that shows only its own figures. */
  pipeline: Pipeline | undefined;
}

/** What `/metrics` shows. Every label's values come from the code, and none from a request. */
export class Gauges {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;
  readonly clicksDropped = new Counter({
    name: "tallyhouse_clicks_dropped_total",
    help: "Redirects whose click the spool could not take.",
    registers: [this.registry],
  });
  private readonly requests = new Counter({
    name: "tallyhouse_http_requests_total",
    help: "Answered requests, other than visits of short URLs.",
    labelNames: ["method", "route", "status"],
    registers: [this.registry],
  });
  private readonly durations = new Histogram({
    name: "tallyhouse_http_request_seconds",
    help: "How long those took.",
    labelNames: ["route"],
    buckets: SECONDS_BUCKETS,
    registers: [this.registry],
  });
  /** By status, and plain numbers: a labelled counter checks and hashes its labels at each call. */
  private readonly visits = new Map([[302, 0]]);
  private readonly refreshPipeline: (() => Promise<void>) | undefined;

  constructor({ spool, maxSpoolBytes, health, pipeline }: GaugePorts) {
    const { registry, visits } = this;
    const registers = [registry];
    new Counter({
      name: "tallyhouse_redirects_total",
      help: "Visits of short URLs, by the status of the answer.",
      labelNames: ["status"],
      registers,
      collect() {
        this.reset();
        for (const [status, count] of visits) this.inc({ status }, count);
      },
    });
    new Gauge({
      name: "tallyhouse_spool_bytes",
      help: "Events in this data folder that wait for the log.",
      registers,
      collect() {
        this.set(spool.depth().bytes);
      },
    });
    new Gauge({ name: "tallyhouse_spool_limit_bytes", help: "The most that the spool takes.", registers }).set(
      maxSpoolBytes,
    );
    new Gauge({
      name: "tallyhouse_stage_troubles",
      help: "Stages of this process, or partitions of them, whose last step failed.",
      labelNames: ["stage", "kind", "code"],
      registers,
      collect() {
        this.reset();
        for (const { stage, isHalt, code } of health.troubles())
          this.inc({ stage, kind: isHalt ? "halt" : "outage", code });
      },
    });
    this.refreshPipeline = pipeline && pipelineGauges(registry, pipeline);
  }

  countVisit(status: number): void {
    this.visits.set(status, (this.visits.get(status) ?? 0) + 1);
  }

  /** `route` is the pattern that matched, if one did. */
  countRequest(method: string, route: string | undefined, status: number, tookMs: number): void {
    this.requests.inc(route === undefined ? { method: "any", route: "none", status } : { method, route, status });
    this.durations.observe({ route: route ?? "none" }, tookMs / 1000);
  }

  async text(): Promise<string> {
    await this.refreshPipeline?.();
    return this.registry.metrics();
  }
}
