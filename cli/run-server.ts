import { messageOf, Outage } from "../core/errors.ts";
import { waitUntil } from "../core/waiting.ts";
import { buildServer } from "../serving/http/server.ts";
import type { Installation } from "./installation.ts";
import { ROLES, type Role } from "./roles.ts";
import { Supervisor } from "./supervisor.ts";

/** At a stop, the spool gets this long to empty. What is left is shipped by the folder's next process. */
const LAST_SHIPMENT_MS = 2000;

export interface RunningServer {
  url: string;
  /** Resolves after `stop`, and rejects if a bug ended a stage. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

export async function runServer(
  installation: Installation,
  { roles, host, port }: { roles: Role[]; host: string; port: number },
): Promise<RunningServer> {
  const { logger, spool } = installation;
  const supervisor = new Supervisor(logger);
  const hasApi = roles.includes("api");
  const app = buildServer({
    api: hasApi ? installation : undefined,
    haltedStages: () => supervisor.haltedStages(),
    logger,
  });
  const url = await app.listen({ host, port }).catch((cause) => {
    throw new Outage("cannot-listen", `Cannot listen on ${host}:${port} (--host, --port): ${messageOf(cause)}`, {
      cause,
    });
  });
  for (const role of roles) ROLES[role](installation, supervisor);
  const ended = supervisor.ended().finally(() => app.close());
  return {
    url,
    ended,
    async stop() {
      await app.close();
      if (hasApi) await waitUntil(() => spool.depth().bytes === 0, LAST_SHIPMENT_MS);
      supervisor.stop();
      await ended;
    },
  };
}
