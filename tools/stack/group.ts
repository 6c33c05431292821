import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type Instance, killServer, startServer, stopServer } from "./lifecycle.ts";
import type { Ports } from "./port-names.ts";
import { rememberedPorts } from "./ports.ts";
import { LOOPBACK, type Report, type Server } from "./server.ts";
import { logFile } from "./server-log.ts";
import { runningPid } from "./server-process.ts";

export interface ServerStatus {
  name: string;
  /** `unready` is a process that runs but fails its check: still starting, or stuck. */
  state: "ready" | "unready" | "stopped";
  pid: number | undefined;
  address: string;
  log: string;
}

/** Servers that share a folder. Each call acts on all unless it is given names, and resolves once it has taken effect. */
export interface Group {
  names: string[];
  ports: Ports;
  instance(name: string): Instance;
  /** Starts those that are not running, and waits until all are usable. */
  start(names?: readonly string[]): Promise<void>;
  stop(names?: readonly string[]): Promise<void>;
  /** Ends them with SIGKILL, as a crash would. */
  kill(names: readonly string[]): Promise<void>;
  /** Ends every server and deletes its data and logs. The ports stay, and with them the settings. */
  reset(): Promise<void>;
  status(): Promise<ServerStatus[]>;
}

/** Starts nothing. All state is in `dir`, so any number of processes can open the same group. */
export async function openGroup(dir: string, servers: Record<string, Server>, report: Report): Promise<Group> {
  const root = resolve(dir);
  const all = Object.keys(servers);
  const ports = await rememberedPorts(
    root,
    Object.values(servers).flatMap((server) => server.ports),
    all,
  );

  function instance(name: string): Instance {
    const server = servers[name];
    if (!server) throw new Error(`${name} is not one of ${all.join(", ")}.`);
    return { name, server, home: join(root, name), ports, report };
  }

  async function forEach(names: readonly string[], act: (instance: Instance) => Promise<void>): Promise<void> {
    // Every action ends before a failure is thrown, so that no server starts after the caller has cleaned up.
    const outcomes = await Promise.allSettled([...new Set(names)].map(instance).map(act));
    const errors: Error[] = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    if (errors.length > 0) throw new AggregateError(errors, errors.map((error) => error.message).join("\n\n"));
  }

  return {
    names: all,
    ports,
    instance,
    start: (names = all) => forEach(names, startServer),
    stop: (names = all) => forEach(names, stopServer),
    kill: (names) => forEach(names, killServer),
    async reset() {
      await forEach(all, killServer);
      await forEach(all, ({ home }) => rm(home, { recursive: true, force: true }));
    },
    status: () => Promise.all(all.map(instance).map(statusOf)),
  };
}

async function statusOf(instance: Instance): Promise<ServerStatus> {
  const { name, server, home, ports } = instance;
  const pid = runningPid(home);
  const known = { name, pid, address: `${LOOPBACK}:${ports[server.ports[0]]}`, log: logFile(home) };
  if (pid === undefined) return { ...known, state: "stopped" };
  try {
    await server.check(instance);
    return { ...known, state: "ready" };
  } catch {
    return { ...known, state: "unready" };
  }
}
