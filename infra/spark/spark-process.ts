import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pLimit from "p-limit";
import { messageOf, Outage } from "../../core/errors.ts";
import { SPARK_FAILED } from "../../core/ports/spark.ts";

/** A process that is asked to end is killed after this. */
const END_MS = 10_000;
const MAX_ERROR_LENGTH = 600;
const MAX_ERROR_LINES = 200;
/** Spark's own errors start with their class in brackets, and others with Java's. */
const ERROR_LINE = /^\[[A-Z_.]+\]|^[\w.$]*(Exception|Error)\b|^Exception in thread| ERROR |^Job aborted|^Error/;
const MARK = "tallyhouse.mark";

export interface Launch {
  home: string;
  args: string[];
  environment: NodeJS.ProcessEnv;
}

/**
 * One `spark-sql`, fed through its input. It gives up the rest of a line at an error and goes on with the next. So a mark
 * is set behind each statement and another on the next line, and the statement has succeeded if it prints both.
 */
export class SparkProcess {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly ended: Promise<void>;
  private readonly inTurn = pLimit(1);
  private errors: string[] = [];
  /** Why it takes no more statements. */
  private end: string | undefined;

  constructor({ home, args, environment }: Launch) {
    const folder = mkdtempSync(join(tmpdir(), "tallyhouse-spark-"));
    const program = join(home, "bin", "spark-sql");
    this.child = spawn(program, ["--silent", ...args], { cwd: folder, env: environment });
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
    createInterface(this.child.stderr).on("line", (line) => {
      if (!/^\s/.test(line)) this.errors = [...this.errors, line].slice(-MAX_ERROR_LINES);
    });
    // A write to a process that has ended fails, and its end says why.
    this.child.stdin.on("error", () => {});
    this.child.once("error", (error) => {
      this.end ??= `${program} cannot be run (${messageOf(error)}). Check SPARK_HOME.`;
    });
    this.ended = new Promise((resolve) =>
      this.child.once("close", (code, signal) => {
        this.end ??= `spark-sql ended with ${signal ?? `exit code ${code}`}. ${this.lastError()}`;
        rmSync(folder, { recursive: true, force: true });
        resolve();
      }),
    );
  }

  get hasEnded(): boolean {
    return this.end !== undefined;
  }

  /** `late` is the reason that is given if it takes too long, which also ends the process. */
  run(statement: string, limit: { ms: number; late: string }): Promise<void> {
    return this.inTurn(async () => {
      const timer = setTimeout(() => this.close(`${limit.late} ${this.lastError()}`), limit.ms);
      try {
        await this.send(statement);
      } finally {
        clearTimeout(timer);
      }
    });
  }

  async close(reason = "it was stopped."): Promise<void> {
    this.end ??= reason;
    this.child.kill();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), END_MS);
    await this.ended;
    clearTimeout(timer);
  }

  private async send(statement: string): Promise<void> {
    this.errors = [];
    this.child.stdin.write(`${statement}; SET ${MARK}=done;\nSET ${MARK}=next;\n`);
    let isDone = false;
    for (let line = await this.lines.next(); !line.done; line = await this.lines.next()) {
      isDone ||= line.value.endsWith(`${MARK}\tdone`);
      if (!line.value.endsWith(`${MARK}\tnext`)) continue;
      if (isDone) return;
      // The error comes through another pipe.
      await new Promise(setImmediate);
      throw failure(this.lastError());
    }
    await this.ended;
    throw failure(this.end as string);
  }

  private lastError(): string {
    const line = this.errors.findLast((each) => ERROR_LINE.test(each)) ?? this.errors.at(-1) ?? "";
    return line.slice(0, MAX_ERROR_LENGTH);
  }
}

const failure = (why: string): Outage => new Outage(SPARK_FAILED, `The job failed on Spark: ${why}`.trim());
