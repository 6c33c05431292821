import { fork } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:net";
import { constants, getPriority, setPriority } from "node:os";
import { env } from "node:process";
import { createBirpc } from "birpc";
import { Outage } from "../../core/errors.ts";
import type { Trouble } from "../../core/ports/health.ts";
import type { Crew, CrewView, Member } from "./crew.ts";
import type { Duty, Role } from "./roles.ts";

/** A helper is a further process of one server. It has the same settings, and ends when the first one does. */

const PROGRAM = new URL("helper-main.js", import.meta.url);
/** The message that comes with the listening socket. */
export const SOCKET_MESSAGE = "socket";
export const NO_TIMEOUT = -1;
/** Each query of DuckDB holds one of Node's threads, of which there are otherwise four. */
const THREADS = "16";

export interface Orders {
  roles: Role[];
  duties: Duty[];
}

/** What a helper can ask of the first process. */
export interface Leader extends Omit<CrewView, "troubles"> {
  orders(): Orders;
  /** Has the listening socket sent, with the server's URL as its message's own. */
  askForSocket(): Promise<void>;
  started(failure?: { code: string; message: string }): void;
}

export interface HelperCalls extends Member {
  hearOf(troubles: Trouble[]): void;
}

export interface Helper {
  /** Resolves once it has reached the stores, and so rides out an outage. An edge then still needs the socket. */
  opened: Promise<void>;
  started: Promise<void>;
  /** Rejects unless it was told to stop. */
  ended: Promise<void>;
  kill(): void;
}

export function startHelper(
  crew: Crew,
  process: number,
  orders: Orders,
  listening: Promise<{ server: Server; url: string }>,
): Helper {
  const child = fork(PROGRAM, {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    env: { UV_THREADPOOL_SIZE: THREADS, ...env },
  });
  const isEdge = orders.duties.includes("edge");
  if (orders.roles.includes("api") && !isEdge && child.pid) yieldToEdges(child.pid);
  const ended = once(child, "exit").then(([status, signal]) => {
    if (status === 0) return;
    const how = signal ? `by ${signal}` : `with status ${status}`;
    throw new Outage("helper-ended", `The process of this server for ${orders.duties.join(", ")} has ended ${how}.`);
  });
  let onAsked = ignore;
  const askedForSocket = new Promise<void>((resolve) => (onAsked = resolve));
  const started = new Promise<void>((resolve, reject) => {
    const { report, figures, refreshEdges, analyse } = crew.viewFor(process);
    const leader: Leader = {
      report,
      figures,
      refreshEdges,
      analyse,
      orders: () => orders,
      async askForSocket() {
        onAsked();
        const { server, url } = await listening;
        child.send([SOCKET_MESSAGE, url], server, ignore);
      },
      started(failure) {
        if (failure) return reject(new Outage(failure.code, failure.message));
        crew.add(helper, orders.duties, isEdge);
        if (isEdge) crew.onTroubles((troubles) => helper.hearOf.asEvent(troubles).catch(ignore));
        resolve();
      },
    };
    const helper = createBirpc<HelperCalls, Leader>(leader, {
      post: (message) => child.send(message, ignore),
      on: (listener) => child.on("message", listener),
      timeout: NO_TIMEOUT,
    });
    ended.catch((error) => {
      helper.$close(error);
      reject(error);
    });
  });
  return { opened: Promise.race([askedForSocket, started]), started, ended, kill: () => void child.kill("SIGKILL") };
}

/**
 * Where cores are short, a stage's batch or a query can wait a few milliseconds better than a visitor. Linux gives each
 * thread the priority of the one that starts it, so this comes before the helper has any others.
 */
function yieldToEdges(pid: number): void {
  setPriority(pid, Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
}

/** A message to a helper that has gone is not worth an error of its own. */
function ignore(): void {}
