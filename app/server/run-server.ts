import { PipelineReader } from "../../batch/audit/pipeline/pipeline-reader.ts";
import { messageOf, Outage, Overdue, unlessOutage } from "../../core/errors.ts";
import type { Health } from "../../core/ports/health.ts";
import { waitUntil } from "../../core/waiting.ts";
import { NoAnswer, withDeadline } from "../../infra/deadline.ts";
import { Gauges } from "../../serving/health/gauges.ts";
import { buildServer } from "../../serving/http/server.ts";
import type { Installation } from "../installation.ts";
import type { EdgeSettings } from "../settings/edge-settings.ts";
import { ROLES, type Role, VITAL_STAGES } from "./roles.ts";
import { LAST_SHIPMENT_MS } from "./shipping.ts";
import { Supervisor } from "./supervisor.ts";
import { wireApi } from "./wire-api.ts";

/** A connection that was busy when the stop began is closed this soon after its answer. */
const CLOSE_IDLE_MS = 50;
/** Of the time for a stop. A request that is not done by then loses its connection, and the stages get the rest. */
const REQUESTS_SHARE = 0.5;
const SHIPPING_SHARE = 0.25;

export interface RunningServer {
  url: string;
  /** Resolves after `stop`, and rejects if a bug ended a stage. */
  ended: Promise<void>;
  /** Rejects with `Overdue` if work is still running at the end of the time for a stop. */
  stop(): Promise<void>;
}

export async function runServer(
  installation: Installation,
  { roles, host, port, edge }: { roles: Role[]; host: string; port: number; edge: EdgeSettings },
): Promise<RunningServer> {
  const { logger, spool, settings } = installation;
  const pipeline = new PipelineReader(installation, settings.cluster ? "cluster" : "embedded");
  const supervisor = new Supervisor(logger);
  const health: Health = {
    vitalStages: new Map(roles.map((role) => [role, VITAL_STAGES[role]])),
    troubles: () => supervisor.troubles(),
  };
  // Only these roles are sure to see the archive. Edges are many, and would each ask the stores the same.
  const showsPipeline = roles.includes("archiver") || roles.includes("batch");
  const maxSpoolBytes = settings.spool.maxBytes;
  const gauges = new Gauges({ spool, maxSpoolBytes, health, pipeline: showsPipeline ? pipeline : undefined });
  const api = wireApi(installation, edge, { pipeline, gauges });
  const hasApi = roles.includes("api");
  if (hasApi) await Promise.all([api.links.refresh(), unlessOutage(api.salts.agree())]);

  const app = buildServer({ api: hasApi ? api : undefined, health, gauges, logger });
  const url = await app.listen({ host, port }).catch((cause) => {
    throw new Outage("cannot-listen", `Cannot listen on ${host}:${port} (--host, --port): ${messageOf(cause)}`, {
      cause,
    });
  });
  api.policy.publicUrl ||= url;
  const close = (): Promise<void> => {
    const idle = setInterval(() => app.server.closeIdleConnections(), CLOSE_IDLE_MS);
    const cutOff = setTimeout(() => app.server.closeAllConnections(), settings.stopMs * REQUESTS_SHARE);
    return app.close().finally(() => {
      clearInterval(idle);
      clearTimeout(cutOff);
    });
  };

  for (const role of roles) ROLES[role](installation, supervisor, api);
  const ended = supervisor.ended().finally(() => close().then(() => pipeline.close()));
  // Requests first, since they may be waiting for a stage.
  async function drain(): Promise<void> {
    const { stopMs } = settings;
    await close();
    if (hasApi) await waitUntil(() => spool.depth().bytes === 0, Math.min(LAST_SHIPMENT_MS, stopMs * SHIPPING_SHARE));
    supervisor.stop();
    await ended;
  }
  async function stop(): Promise<void> {
    const { stopMs } = settings;
    logger.info({ withinMs: stopMs }, "stopping");
    await withDeadline(stopMs, drain).catch((error) => {
      if (!(error instanceof NoAnswer)) throw error;
      const left = supervisor.signal.aborted ? supervisor.runningStages().join(", ") || "a query" : "a request";
      const message = `Still at work after ${stopMs / 1000} s (TALLYHOUSE_STOP_SECONDS), and left to the next process`;
      throw new Overdue("stop-overdue", `${message}: ${left}.`);
    });
  }
  return { url, ended, stop };
}
