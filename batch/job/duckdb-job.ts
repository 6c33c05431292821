import { rm } from "node:fs/promises";
import { join } from "node:path";
import { sideBySide } from "../../core/side-by-side.ts";
import type { DerivedFile, Segment } from "../../schemas/commits.ts";
import type { Table } from "../../schemas/table-columns.ts";
import { type Archive, FILES_PER_QUERY } from "../archive/archive.ts";
import { sha256Of } from "../archive/checksums.ts";
import { newFileId, WRITES_AT_ONCE } from "../archive/commits.ts";
import type { Stored } from "../archive/file-checker.ts";
import { ROWS_PER_GROUP } from "../archive/write-parquet.ts";
import { DUCKDB } from "../sql/dialects.ts";
import type { Session } from "../sql/engine.ts";
import { literal, quotedAll, readParquet, recordsIn, recordsOrNone } from "../sql/sql-text.ts";
import { columnsOf, dayInPath, type Gathering, type Job, noRows, type Written } from "./job.ts";
import { inSteps } from "./steps.ts";

/** DuckDB can split a file by day as it writes, but sorts the parts in memory alone. */
const SPLIT_AT_ONCE = { rows: 50_000, files: FILES_PER_QUERY };

/** The job in this process. With no `newFolder` its files stay in the session's folder, and the archive is only read. */
export class DuckdbJob implements Job {
  readonly dialect = DUCKDB;
  readonly step: Job["step"];
  private readonly session: Session;
  private readonly archive: Archive;
  private readonly newFolder: (() => string) | undefined;
  private readonly borrowed: Stored[] = [];

  constructor(session: Session, archive: Archive, rowsPerStep: number, newFolder?: () => string) {
    this.session = session;
    this.archive = archive;
    this.step = { rows: rowsPerStep, files: FILES_PER_QUERY };
    this.newFolder = newFolder;
  }

  async records(segments: Segment[]): Promise<string> {
    return recordsIn(await this.pathsOf(segments));
  }

  async read(table: Table, files: DerivedFile[]): Promise<string> {
    if (files.length === 0) return noRows(table);
    const paths = this.newFolder ? await this.pathsOf(files) : files.map(({ name }) => name);
    return `(SELECT ${columnsOf(table)} FROM ${readParquet(paths)})`;
  }

  async borrow(name: string): Promise<string> {
    return name;
  }

  async keep<T>(relation: string, task: (kept: string) => Promise<T>): Promise<T> {
    return this.using(await this.create(relation), task);
  }

  async gather<T>({ segments, select, reduce }: Gathering, task: (kept: string) => Promise<T>): Promise<T> {
    let name = await this.create(select(recordsOrNone([])));
    for await (const { paths } of this.archive.batches(segments)) await this.deliver(select(recordsIn(paths)), name);
    if (reduce) name = await this.using(name, (selected) => this.create(reduce(selected)));
    return this.using(name, task);
  }

  async weigh(relation: string): Promise<number> {
    const [found] = await this.session.all<{ rows: number }>(`SELECT count(*) AS rows FROM ${relation}`);
    return found?.rows ?? 0;
  }

  endStep(): Promise<void> {
    return this.archive.release(this.borrowed.splice(0));
  }

  async write(table: Table, relation: string, evenIfEmpty = false): Promise<Written[]> {
    const order = quotedAll(table.sortedBy);
    const sorted = (where: string) => `SELECT ${columnsOf(table)} FROM ${relation} WHERE ${where} ORDER BY ${order}`;
    if (!table.isByDay)
      return this.store((await this.copy(table, sorted("true"))).filter(({ rows }) => rows > 0 || evenIfEmpty));

    const days = await this.session.all<{ day: string; rows: number }>(
      `SELECT "date" AS day, count(*) AS rows FROM ${relation} GROUP BY 1 ORDER BY 1`,
    );
    const written: Written[] = [];
    for (const step of inSteps(days, SPLIT_AT_ONCE)) {
      const [first = "", last = ""] = [step[0]?.day, step.at(-1)?.day];
      const where = `"date" BETWEEN ${literal(first)} AND ${literal(last)}`;
      const split = `SELECT ${columnsOf(table)}, "date" AS day FROM ${relation} WHERE ${where}`;
      const files = await (first === last
        ? this.copy(table, sorted(where))
        : this.copy(table, split, `PARTITION_BY (day), ORDER_BY (${order}),`));
      written.push(...(await this.store(files.map((file) => ({ ...file, day: file.day || first })))));
    }
    return written;
  }

  deliver(relation: string, into: string): Promise<void> {
    return this.session.run(`INSERT INTO ${into} FROM ${relation}`);
  }

  private async create(relation: string): Promise<string> {
    const name = `kept_${newFileId()}`;
    await this.session.run(`CREATE TEMP TABLE ${name} AS FROM ${relation}`);
    return name;
  }

  private async using<T>(table: string, task: (table: string) => Promise<T>): Promise<T> {
    const result = await task(table);
    await this.session.run(`DROP TABLE ${table}`);
    return result;
  }

  private pathsOf(files: Stored[]): Promise<string[]> {
    this.borrowed.push(...files);
    return this.archive.paths(files);
  }

  private async copy({ rowsPerGroup = ROWS_PER_GROUP }: Table, select: string, layout = ""): Promise<Written[]> {
    const made = await this.session.all<{ filename: string; count: number }>(`
      COPY (${select}) TO ${literal(join(this.session.folder, newFileId()))}
      (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${rowsPerGroup}, ${layout} RETURN_STATS)`);
    const files: Written[] = [];
    for (const { filename: name, count: rows } of made) {
      files.push({ name, rows, sha256: await sha256Of(name), day: dayInPath(name) });
    }
    return files.sort((a, b) => a.day.localeCompare(b.day));
  }

  private async store(files: Written[]): Promise<Written[]> {
    const folder = this.newFolder?.();
    if (!folder) return files;
    const stored = files.map((file, at) => ({ ...file, name: `${folder}/${at}.parquet` }));
    await sideBySide([...files.entries()], WRITES_AT_ONCE, ([at, { name }]) =>
      this.archive.store.createIfAbsent(stored[at]?.name as string, name),
    );
    for (const { name } of files) await rm(name);
    return stored;
  }
}
