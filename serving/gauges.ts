import { Counter, Gauge, Registry } from "prom-client";
import type { Spool } from "../core/ports/spool.ts";

/** What `/metrics` shows of this process. */
export class Gauges {
  readonly registry = new Registry();
  readonly clicksDropped = new Counter({
    name: "tallyhouse_clicks_dropped_total",
    help: "Redirects whose click the spool could not take.",
    registers: [this.registry],
  });

  constructor(spool: Spool) {
    new Gauge({
      name: "tallyhouse_spool_bytes",
      help: "Events in this data folder that wait for the log.",
      registers: [this.registry],
      collect() {
        this.set(spool.depth().bytes);
      },
    });
  }
}
