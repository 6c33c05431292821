import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import type { Environment } from "../../app/settings/variables.ts";

const SABOTEUR = transformSync(readFileSync(new URL("saboteur.ts", import.meta.url), "utf8"), { loader: "ts" }).code;
const PRELOAD = ["--import", `data:text/javascript,${encodeURIComponent(SABOTEUR)}`];

export interface WorkerSpec {
  name: string;
  /** The built command line. */
  program: string;
  args: string[];
  env: Environment;
  /** Gets its data folder and its log. */
  dir: string;
}

/** One process of the product, which can be started again on the same data folder. */
export class Worker {
  readonly name: string;
  readonly logFile: string;
  private readonly spec: WorkerSpec;
  private child: ChildProcess | undefined;
  private isEndWanted = false;
  private exit: Promise<number | string> = Promise.resolve(0);

  constructor(spec: WorkerSpec) {
    this.spec = spec;
    this.name = spec.name;
    this.logFile = join(spec.dir, `${spec.name}.log`);
    mkdirSync(spec.dir, { recursive: true });
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Its exit status or signal, once it has ended. */
  get ended(): Promise<number | string> {
    return this.exit;
  }

  /** Does nothing if it runs. `onEnd` hears of an end that nobody asked for. */
  start(onEnd: (how: number | string) => void = () => {}): void {
    if (this.child) return;
    const { program, args, env, dir, name } = this.spec;
    const log = openSync(this.logFile, "a");
    // Through a pipe, so that a limit on the size of its files leaves its log alone.
    const child = spawn(process.execPath, [...PRELOAD, program, ...args], {
      env: { ...env, TALLYHOUSE_DATA_DIR: join(dir, name) },
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      // Linux shares the cores out by session. Each server has one, and all workers together would get only as much.
      detached: true,
    });
    for (const output of [child.stdout, child.stderr]) output?.on("data", (bytes) => writeSync(log, bytes));
    [this.child, this.isEndWanted] = [child, false];
    this.exit = once(child, "close").then(([status, signal]) => {
      closeSync(log);
      this.child = undefined;
      if (!this.isEndWanted) onEnd(status ?? signal);
      return status ?? signal;
    });
  }

  async end(signal: "SIGKILL" | "SIGTERM" = "SIGKILL"): Promise<void> {
    this.isEndWanted = true;
    this.child?.kill(signal);
    await this.exit;
  }

  /** To its helpers too, which are in its process group. */
  signal(name: "SIGSTOP" | "SIGCONT"): void {
    const { child } = this;
    if (child?.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, name);
  }

  setClock(aheadMs: number): void {
    this.child?.send(aheadMs, () => {});
  }
}
