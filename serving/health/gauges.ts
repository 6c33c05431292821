import { AggregatorRegistry, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Health } from "../../core/ports/health.ts";
import type { Pipeline } from "../../core/ports/pipeline.ts";
import type { Spool } from "../../core/ports/spool.ts";
import type { HeldClicks } from "../../producers/spool/held-clicks.ts";
import { pipelineGauges } from "./pipeline-gauges.ts";

const SECONDS_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** What one process has counted of its own requests, in a form that can be sent to another. */
export type Figures = object[];

export interface GaugePorts {
  spool: Pick<Spool, "backlog">;
  heldClicks: Pick<HeldClicks, "count" | "lostInAll">;
  maxSpoolBytes: number;
  health: Health;
  /** Undefined for a server that shows only its own figures. */
  pipeline: Pipeline | undefined;
  /** `ownFigures` of each process of the server, this one too. */
  figuresOfAll(): Promise<Figures[]>;
}

/** What `/metrics` shows. Every label's values come from the code, and none from a request. */
export class Gauges {
  /** Those that are summed over the server's processes. */
  private readonly registry = new Registry();
  /** Those that are the same in all of them. */
  private readonly common = new Registry();
  private readonly figuresOfAll: GaugePorts["figuresOfAll"];
  readonly contentType = this.registry.contentType;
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

  constructor({ spool, heldClicks, maxSpoolBytes, health, pipeline, figuresOfAll }: GaugePorts) {
    const { visits } = this;
    const [registers, common] = [[this.registry], [this.common]];
    this.figuresOfAll = figuresOfAll;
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
      name: "tallyhouse_clicks_held",
      help: "Clicks that wait in memory until the spool has room.",
      registers,
      collect() {
        this.set(heldClicks.count);
      },
    });
    new Counter({
      name: "tallyhouse_clicks_dropped_total",
      help: "Redirects whose click neither the spool nor that memory could take.",
      registers,
      collect() {
        this.reset();
        this.inc(heldClicks.lostInAll);
      },
    });
    new Gauge({
      name: "tallyhouse_spool_bytes",
      help: "Events in this data folder that wait for the log.",
      registers: common,
      collect() {
        this.set(spool.backlog().bytes);
      },
    });
    new Gauge({ name: "tallyhouse_spool_limit_bytes", help: "The most that the spool takes.", registers: common }).set(
      maxSpoolBytes,
    );
    new Gauge({
      name: "tallyhouse_stage_troubles",
      help: "Stages of this server, or partitions of them, whose last step failed.",
      labelNames: ["stage", "kind", "code"],
      registers: common,
      collect() {
        this.reset();
        for (const { stage, isHalt, code } of health.troubles())
          this.inc({ stage, kind: isHalt ? "halt" : "outage", code });
      },
    });
    this.refreshPipeline = pipeline && pipelineGauges(this.common, pipeline);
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
    const [figures] = await Promise.all([this.figuresOfAll(), this.refreshPipeline?.()]);
    return Registry.merge([AggregatorRegistry.aggregate(figures), this.common]).metrics();
  }

  ownFigures(): Promise<Figures> {
    return this.registry.getMetricsAsJSON();
  }
}
