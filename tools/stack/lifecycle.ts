import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isPortFree, portsFile } from "./ports.ts";
import type { Server, Site } from "./server.ts";
import { lastLines, logFile, readLog } from "./server-log.ts";
import { launch, runningPid, signal } from "./server-process.ts";

/** Several times what HBase takes to recover from a crash on two busy cores. After it, the start fails. */
const READY_TIMEOUT_MS = 180_000;
/** After this long, a server that was asked to stop is killed. */
const STOP_TIMEOUT_MS = 60_000;
/** After this long, a killed server that still holds its ports is an error. */
const KILL_TIMEOUT_MS = 10_000;
const POLL_MS = 200;

/** One server in one stack. */
export interface Instance extends Site {
  name: string;
  server: Server;
}

export const isRunning = ({ home }: Instance): boolean => runningPid(home) !== undefined;

export async function startServer(instance: Instance): Promise<void> {
  const startedAtMs = Date.now();
  if (!isRunning(instance)) await prepareAndLaunch(instance);
  await waitUntilUsable(instance, instance.server.check);
  instance.report(`${instance.name}: ready after ${((Date.now() - startedAtMs) / 1000).toFixed(1)} s`);
}

export async function stopServer(instance: Instance): Promise<void> {
  if (!isRunning(instance)) return;
  signal(instance.home, "SIGTERM");
  if (await endsWithin(instance, STOP_TIMEOUT_MS)) return instance.report(`${instance.name}: stopped`);
  await killServer(instance);
}

export async function killServer(instance: Instance): Promise<void> {
  if (!isRunning(instance)) return;
  signal(instance.home, "SIGKILL");
  if (await endsWithin(instance, KILL_TIMEOUT_MS)) return instance.report(`${instance.name}: killed`);
  throw new Error(`${instance.name} was killed but has not let go of its ports. Wait, then look at its status.`);
}

export async function waitUntilUsable(instance: Instance, check: Server["check"]): Promise<void> {
  const deadlineMs = Date.now() + READY_TIMEOUT_MS;
  for (;;) {
    try {
      return await check(instance);
    } catch (reason) {
      if (!isRunning(instance)) throw startFailure(instance, "exited while starting");
      if (Date.now() > deadlineMs) {
        throw startFailure(instance, `runs, but was not usable after ${READY_TIMEOUT_MS / 1000} s (${reason})`);
      }
    }
    await sleep(POLL_MS);
  }
}

async function prepareAndLaunch(instance: Instance): Promise<void> {
  const token = `tallyhouse-${randomUUID()}`;
  await mkdir(instance.home, { recursive: true });
  const command = await instance.server.prepare(instance, token);
  const taken = await takenPort(instance);
  // Preparing can take minutes, in which another caller may have launched it.
  if (isRunning(instance)) return;
  if (taken !== undefined) {
    const file = portsFile(dirname(instance.home));
    throw new Error(`${instance.name} needs port ${taken}, which is in use. Free it, or change it in ${file}.`);
  }
  instance.report(`${instance.name}: starting`);
  await launch(instance.home, command, token);
}

/** A dying process can count as ended before its last thread closes its sockets, so both are awaited. */
async function endsWithin(instance: Instance, timeoutMs: number): Promise<boolean> {
  const deadlineMs = Date.now() + timeoutMs;
  while (isRunning(instance) || (await takenPort(instance)) !== undefined) {
    if (Date.now() > deadlineMs) return false;
    await sleep(POLL_MS);
  }
  return true;
}

async function takenPort({ server, ports }: Instance): Promise<number | undefined> {
  for (const name of server.ports) {
    if (!(await isPortFree(ports[name]))) return ports[name];
  }
  return undefined;
}

function startFailure({ name, home }: Instance, what: string): Error {
  return new Error(`${name} ${what}. The end of ${logFile(home)}:\n${lastLines(readLog(home))}`);
}
