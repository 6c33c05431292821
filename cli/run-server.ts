import { eventFinder } from "../batch/find-events.ts";
import { messageOf, Outage, unlessOutage } from "../core/errors.ts";
import { waitingSubmit } from "../core/submit-commands.ts";
import { waitUntil } from "../core/waiting.ts";
import { CountStreams } from "../serving/count-streams.ts";
import { readCounts } from "../serving/counts.ts";
import { VisitorSalts } from "../serving/edge/visitor-salts.ts";
import { Gauges } from "../serving/gauges.ts";
import { buildServer } from "../serving/http/server.ts";
import { LinkResolver } from "../serving/links/link-resolver.ts";
import type { EdgeSettings } from "./edge-settings.ts";
import type { Installation } from "./installation.ts";
import { ROLES, type Role, type Served } from "./roles.ts";
import { Supervisor } from "./supervisor.ts";

/** At a stop, the spool gets this long to empty. What is left is shipped by the folder's next process. */
const LAST_SHIPMENT_MS = 2000;
/** A connection that was busy when the stop began is closed this soon after its answer. */
const CLOSE_IDLE_MS = 50;

export interface RunningServer {
  url: string;
  /** Resolves after `stop`, and rejects if a bug ended a stage. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

export async function runServer(
  installation: Installation,
  { roles, host, port, edge }: { roles: Role[]; host: string; port: number; edge: EdgeSettings },
): Promise<RunningServer> {
  const { logger, spool, rows, directory, calendar, now } = installation;
  const served: Served = {
    ...installation,
    ...edge,
    policy: { ...edge.policy },
    submit: waitingSubmit(installation),
    links: new LinkResolver(installation),
    salts: new VisitorSalts(installation),
    streams: new CountStreams((subjects) =>
      readCounts(rows, { subjects, metrics: directory.metrics, today: calendar.dayOf(now()) }),
    ),
    findEvents: eventFinder(installation),
    gauges: new Gauges(spool),
  };
  const supervisor = new Supervisor(logger);
  const hasApi = roles.includes("api");
  if (hasApi) await Promise.all([served.links.refresh(), unlessOutage(served.salts.agree())]);

  const app = buildServer({
    ...served,
    api: hasApi ? served : undefined,
    haltedStages: () => supervisor.haltedStages(),
  });
  const url = await app.listen({ host, port }).catch((cause) => {
    throw new Outage("cannot-listen", `Cannot listen on ${host}:${port} (--host, --port): ${messageOf(cause)}`, {
      cause,
    });
  });
  served.policy.publicUrl ||= url;
  const close = (): Promise<void> => {
    const timer = setInterval(() => app.server.closeIdleConnections(), CLOSE_IDLE_MS);
    return app.close().finally(() => clearInterval(timer));
  };

  for (const role of roles) ROLES[role](served, supervisor);
  const ended = supervisor.ended().finally(close);
  return {
    url,
    ended,
    async stop() {
      await close();
      if (hasApi) await waitUntil(() => spool.depth().bytes === 0, LAST_SHIPMENT_MS);
      supervisor.stop();
      await ended;
    },
  };
}
