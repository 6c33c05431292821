import type { Ports } from "./port-names.ts";

/** Every server listens here and nowhere else: none of them asks for a password. */
export const LOOPBACK = "127.0.0.1";

/** How long one readiness check may take before it counts as failed and is made again. */
export const CHECK_TIMEOUT_MS = 5_000;

export type Report = (line: string) => void;

export interface Command {
  program: string;
  args: string[];
}

export interface Site {
  /** The server's working directory. Settings name files relative to it, so no path needs escaping. */
  home: string;
  ports: Ports;
  report: Report;
}

export interface Server {
  /** The ports it binds, the one for clients first. */
  ports: readonly [keyof Ports, ...(keyof Ports)[]];
  /** Fetches and writes what the server needs. The command must keep `token` visible in the process list. */
  prepare(site: Site, token: string): Promise<Command>;
  /** Resolves if the server is usable now, and otherwise rejects with the reason. */
  check(site: Site): Promise<void>;
}
