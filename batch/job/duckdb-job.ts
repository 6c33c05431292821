import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { DerivedFile, Segment } from "../../schemas/commits.ts";
import type { Table } from "../../schemas/table-columns.ts";
import { type Archive, FILES_PER_QUERY } from "../archive/archive.ts";
import { sha256Of } from "../archive/checksums.ts";
import { newFileId } from "../archive/commits.ts";
import type { Stored } from "../archive/file-checker.ts";
import { ROWS_PER_GROUP } from "../archive/write-parquet.ts";
import { DUCKDB } from "../sql/dialects.ts";
import type { Session } from "../sql/engine.ts";
import { literal, readParquet, recordsIn, recordsOrNone } from "../sql/sql-text.ts";
import { columnsOf, type Job, noRows, type Written } from "./job.ts";

/** Up to here a relation is worked out again for each of its days. */
const MAX_UNSTAGED_DAYS = 3;
/** Few, since each day is read out of a staged file by whole groups. */
const ROWS_PER_STAGED_GROUP = 16_384;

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
    const name = `kept_${newFileId()}`;
    await this.session.run(`CREATE TEMP TABLE ${name} AS FROM ${relation}`);
    const result = await task(name);
    await this.session.run(`DROP TABLE ${name}`);
    return result;
  }

  async gather<T>(
    segments: Segment[],
    select: (records: string) => string,
    task: (kept: string) => Promise<T>,
  ): Promise<T> {
    return this.keep(select(recordsOrNone([])), async (kept) => {
      for await (const { paths } of this.archive.batches(segments)) await this.deliver(select(recordsIn(paths)), kept);
      return task(kept);
    });
  }

  endStep(): Promise<void> {
    return this.archive.release(this.borrowed.splice(0));
  }

  async write(table: Table, relation: string, evenIfEmpty = false): Promise<Written[]> {
    const order = table.sortedBy.map((name) => `"${name}"`).join(", ");
    const sorted = (rows: string, first = ""): string =>
      `SELECT ${columnsOf(table)} FROM ${rows} ORDER BY ${first}${order}`;
    if (!table.isByDay) {
      const file = await this.copy(sorted(relation));
      return file.rows > 0 || evenIfEmpty ? [await this.store({ ...file, day: "" })] : [];
    }
    // DuckDB can split a file as it writes, but sorts the parts in memory alone.
    const days = await this.session.all<{ day: string }>(`SELECT DISTINCT "date" AS day FROM ${relation} ORDER BY 1`);
    const staged =
      days.length > MAX_UNSTAGED_DAYS && (await this.copy(sorted(relation, '"date", '), ROWS_PER_STAGED_GROUP));
    const written: Written[] = [];
    for (const { day } of days) {
      const rows = `(FROM ${staged ? readParquet([staged.name]) : relation} WHERE "date" = ${literal(day)})`;
      written.push(await this.store({ ...(await this.copy(staged ? `FROM ${rows}` : sorted(rows))), day }));
    }
    if (staged) await rm(staged.name);
    return written;
  }

  deliver(relation: string, into: string): Promise<void> {
    return this.session.run(`INSERT INTO ${into} FROM ${relation}`);
  }

  private pathsOf(files: Stored[]): Promise<string[]> {
    this.borrowed.push(...files);
    return this.archive.paths(files);
  }

  private async copy(select: string, rowsPerGroup = ROWS_PER_GROUP): Promise<Omit<DerivedFile, "sha256">> {
    const name = join(this.session.folder, `${newFileId()}.parquet`);
    const [made] = await this.session.all<{ count: number }>(
      `COPY (${select}) TO ${literal(name)} (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${rowsPerGroup}, RETURN_STATS)`,
    );
    return { name, rows: made?.count ?? 0 };
  }

  private async store(local: Omit<Written, "sha256">): Promise<Written> {
    const file = { ...local, sha256: await sha256Of(local.name) };
    if (!this.newFolder) return file;
    const name = `${this.newFolder()}/0.parquet`;
    await this.archive.store.createIfAbsent(name, local.name);
    await rm(local.name);
    return { ...file, name };
  }
}
