import type { Server } from "node:net";
import { Overdue } from "../../core/errors.ts";
import { waitUntil } from "../../core/waiting.ts";
import { NoAnswer, withDeadline } from "../../infra/deadline.ts";
import type { Installation } from "../installation.ts";
import type { EdgeSettings } from "../settings/edge-settings.ts";
import { Crew } from "./crew.ts";
import { divideWork } from "./divide-work.ts";
import { type Helper, startHelper } from "./helper.ts";
import { startOwnMember } from "./own-member.ts";
import type { Role } from "./roles.ts";
import { LAST_SHIPMENT_MS } from "./shipping.ts";

/** Of the time for a stop. */
const SHIPPING_SHARE = 0.25;

export interface ServerOptions {
  roles: Role[];
  host: string;
  port: number;
  edge: EdgeSettings;
  /** With more than one it starts helpers, which read their settings from this process's environment. */
  cores: number;
}

export interface RunningServer {
  url: string;
  /** Resolves after `stop`. Rejects if a bug ended a stage, or a helper has died. */
  ended: Promise<void>;
  /** Rejects with `Overdue` if work is still running at the end of the time for a stop. */
  stop(): Promise<void>;
}

export async function runServer(installation: Installation, options: ServerOptions): Promise<RunningServer> {
  const { roles, host, port, cores } = options;
  const [duties, ...others] = divideWork(roles, cores, installation.partitions);
  const crew = new Crew();
  const view = crew.viewFor(0);

  const opened = import("./front.ts").then(async ({ openFront }) => {
    const front = await openFront(installation, options, view);
    // A helper that cannot start ends the server, which must not be one that already takes visitors.
    await Promise.all(helpers.map((helper) => helper.opened));
    return { front, server: front.server as Server, url: await front.listen(host, port) };
  });
  const helpers: Helper[] = others.map((some, at) => startHelper(crew, at + 1, { roles, duties: some }, opened));
  const helpersStarted = Promise.all(helpers.map(({ started }) => started));
  // Their failures are thrown below, and may come before anything waits for them.
  for (const each of [helpersStarted, ...helpers.map((helper) => helper.opened)]) each.catch(() => {});
  const killHelpers = (): void => {
    for (const helper of helpers) helper.kill();
  };
  const { front, url } = await opened.catch((error) => {
    killHelpers();
    throw error;
  });

  const own = startOwnMember(installation, { roles, duties, front }, view);
  crew.add(own.member, duties, true);
  async function abandon(error: unknown): Promise<never> {
    killHelpers();
    await own.member.stopStages();
    await own.ended.catch(() => {});
    throw error;
  }
  const ended = Promise.all([own.ended, helpersStarted, ...helpers.map((helper) => helper.ended)]).then(
    () => {},
    abandon,
  );
  await Promise.race([helpersStarted.catch(() => ended), ended]);
  return { url, ended, stop: () => stop(installation, roles, crew, ended) };
}

async function stop({ logger, settings, spool }: Installation, roles: Role[], crew: Crew, ended: Promise<void>) {
  const { stopMs } = settings;
  let hasRequests = true;
  // Requests first, since they may be waiting for a stage.
  async function drain(): Promise<void> {
    await crew.each("finishRequests");
    hasRequests = false;
    const shippingMs = Math.min(LAST_SHIPMENT_MS, stopMs * SHIPPING_SHARE);
    if (roles.includes("api")) await waitUntil(() => spool.backlog().bytes === 0, shippingMs);
    await Promise.race([crew.each("stopStages"), ended]);
    await ended;
  }
  logger.info({ withinMs: stopMs }, "stopping");
  await withDeadline(stopMs, drain).catch(async (error) => {
    if (!(error instanceof NoAnswer)) throw error;
    const left = hasRequests ? "a request" : (await crew.runningStages()).join(", ") || "a query";
    const message = `Still at work after ${stopMs / 1000} s (TALLYHOUSE_STOP_SECONDS), and left to the next process`;
    throw new Overdue("stop-overdue", `${message}: ${left}.`);
  });
}
