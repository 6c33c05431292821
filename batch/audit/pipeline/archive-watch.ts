import { chunks, groupBy } from "../../../core/collections.ts";
import { MINUTE_MS } from "../../../core/limits.ts";
import type { Codec } from "../../../core/log/codec.ts";
import type { LastReconcile } from "../../../core/ports/pipeline.ts";
import type { ArchiveFile } from "../../../schemas/archive-layout.ts";
import { type Position, positionOf } from "../../../schemas/log/position.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { countDeadLetters, countWithUnarchived } from "../../corrections/dead-letters.ts";
import { readRun, reportsByRun } from "../../reconcile/runs.ts";
import { recordsIn } from "../../sql/sql-text.ts";
import { paced, Remembered } from "./remembered.ts";
import { unarchivedLetters } from "./unarchived-letters.ts";

/** Bounds a query's memory, and how long a stop waits for it. */
const FILES_PER_SEARCH = 200;
/** An erasure changes files and keeps their names, and so does a run that finds more drift. */
const RECOUNT_MS = MINUTE_MS;

export type WatchPorts = Pick<WholeLogPorts, "log" | "archive" | "engine" | "partitions" | "now">;

/** What the archive says of the pipeline. A file is opened when it is first seen, and not at each reading. */
export class ArchiveWatch {
  private readonly ports: WatchPorts;
  private readonly files = paced(() => this.ports.archive.files("activity"));
  private readonly reports = paced(() => reportsByRun(this.ports.archive.store));
  private readonly numbers = new Remembered<number>();
  private readonly runs = new Remembered<LastReconcile>();
  private readonly searched = new Set<string>();
  private readonly withDeadLetters = new Set<string>();
  private isClosed = false;

  constructor(ports: WatchPorts) {
    this.ports = ports;
  }

  /** Where each partition's chain ends. One with no file is left out. */
  async chainEnds(): Promise<Map<number, Position>> {
    return this.endsOf(await this.files());
  }

  async lastReconcile(): Promise<LastReconcile | null> {
    const [newest] = await this.reports();
    if (!newest) return null;
    const { archive, partitions, now } = this.ports;
    return this.runs.get("newest", `${Math.floor(now() / RECOUNT_MS)} ${newest}`, async () => {
      const { run, startedAt, finished, durationMs, events, drift } = await readRun(archive.store, newest, partitions);
      return { run, startedAt, finished, durationMs, events, drift };
    });
  }

  /** With a codec it reads through the part of the log that is not archived too, each time. */
  async deadLetters(codec: Codec | undefined): Promise<number> {
    const files = await this.files();
    const all = files.map(({ name }) => name);
    const unseen = all.filter((name) => !this.searched.has(name));
    for (const names of chunks(unseen, FILES_PER_SEARCH)) if (!this.isClosed) await this.search(names);
    const names = all.filter((name) => this.withDeadLetters.has(name));
    if (codec) {
      const unarchived = unarchivedLetters({ ...this.ports, codec }, await this.endsOf(files), () => this.isClosed);
      return countWithUnarchived(this.ports.engine, await this.pathsOf(names), unarchived);
    }
    if (names.length === 0 || this.isClosed) return 0;
    const key = `${Math.floor(this.ports.now() / RECOUNT_MS)} ${names}`;
    return this.numbers.get("dead letters", key, async () => {
      return (await countDeadLetters(this.ports.engine, await this.pathsOf(names))).total;
    });
  }

  /** Cuts short a search that is under way. */
  close(): void {
    this.isClosed = true;
  }

  private async endsOf(files: ArchiveFile[]): Promise<Map<number, Position>> {
    const ends = new Map<number, Position>();
    for (const [partition, chain] of groupBy(files, (file) => file.partition)) {
      const last = chain.at(-1) as ArchiveFile;
      const find = async () => positionOf(last.generation, (await this.ports.archive.footer(last)).nextOffset);
      ends.set(partition, await this.numbers.get(partition, last.name, find));
    }
    return ends;
  }

  private async search(names: string[]): Promise<void> {
    const { engine } = this.ports;
    const paths = await this.pathsOf(names);
    const sql = `SELECT DISTINCT filename FROM ${recordsIn(paths, "filename")} WHERE kind IN ('malformed', 'retried')`;
    for (const { filename } of await engine.session((session) => session.all<{ filename: string }>(sql))) {
      this.withDeadLetters.add(names[paths.indexOf(filename)] as string);
    }
    for (const name of names) this.searched.add(name);
  }

  private pathsOf(names: string[]): Promise<string[]> {
    return this.ports.archive.paths(names.map((name) => ({ name })));
  }
}
