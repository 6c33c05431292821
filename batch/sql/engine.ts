import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from "@duckdb/node-api";
import { messageOf, Outage } from "../../core/errors.ts";
import { machineCores } from "../../core/machine-cores.ts";
import { ownPrefix, removeFoldersOfDeadProcesses } from "./scratch-folders.ts";

/** Each thread needs room of its own for a join or a sort. */
const MB_PER_THREAD = 96;
const MB_PER_JOB = 192;
const ROWS_PER_MB = 2700;

export const OUT_OF_MEMORY = "batch-memory";
export const QUERY_FAILED = "batch-query-failed";

const coresWith = (memoryMb: number, mbEach: number): number =>
  Math.max(1, Math.min(machineCores(), Math.floor(memoryMb / mbEach)));

export interface EngineSettings {
  /** Holds staged files, and whatever a query spills. */
  scratchDir: string;
  memoryMb: number;
}

/** Texts that a statement names as `$name`. */
export type Parameters = Record<string, string>;

/** DuckDB refuses a parameter that its statement does not have. */
function usedIn(sql: string, parameters: Parameters | undefined): Parameters | undefined {
  const names = new Set(parameters && sql.match(/(?<=\$)\w+/g));
  return parameters && Object.fromEntries(Object.entries(parameters).filter(([name]) => names.has(name)));
}

/** A DuckDB connection whose temporary tables, like its folder, last for one task. */
export class Session {
  readonly connection: DuckDBConnection;
  readonly folder: string;

  constructor(connection: DuckDBConnection, folder: string) {
    this.connection = connection;
    this.folder = folder;
  }

  async run(sql: string, parameters?: Parameters): Promise<void> {
    await this.connection.run(sql, usedIn(sql, parameters)).catch(explain);
  }

  /** Integers come back as numbers, and maps as objects. The caller states the row's type. */
  async all<Row>(sql: string, parameters?: Parameters): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const page of this.pages<Row>(sql, parameters)) rows.push(...page);
    return rows;
  }

  /** The session can run nothing else until the last page has been taken. */
  async *pages<Row>(sql: string, parameters?: Parameters): AsyncIterable<Row[]> {
    const result = await this.connection.stream(sql, usedIn(sql, parameters)).catch(explain);
    const names = result.columnNames();
    for (;;) {
      const chunk = await result.fetchChunk().catch(explain);
      if (!chunk || chunk.rowCount === 0) return;
      yield chunk.getRows().map((values) => rowOf(names, values) as Row);
    }
  }

  /** Creates a temporary table of text columns. */
  async load(table: string, columns: string[], pages: AsyncIterable<string[][]> | Iterable<string[][]>): Promise<void> {
    await this.run(
      `CREATE OR REPLACE TEMP TABLE ${table} (${columns.map((column) => `${column} VARCHAR`).join(", ")})`,
    );
    const appender = await this.connection.createAppender(table, "main", "temp");
    try {
      for await (const page of pages) {
        for (const row of page) {
          for (const value of row) appender.appendVarchar(value);
          appender.endRow();
        }
      }
    } finally {
      appender.closeSync();
    }
  }
}

function rowOf(names: string[], values: DuckDBValue[]): Record<string, unknown> {
  const row: Record<string, unknown> = {};
  names.forEach((name, column) => {
    row[name] = plain(values[column]);
  });
  return row;
}

function plain(value: DuckDBValue | undefined): unknown {
  if (typeof value === "bigint") return Number(value);
  const entries = typeof value === "object" && value !== null && "entries" in value ? value.entries : undefined;
  return Array.isArray(entries) ? Object.fromEntries(entries.map((entry) => [entry.key, entry.value])) : value;
}

/** Trouble with files or memory is not a bug in a query. */
function explain(error: unknown): never {
  const message = messageOf(error);
  if (message.startsWith("Out of Memory")) {
    throw new Outage(OUT_OF_MEMORY, "A batch query ran out of memory. Raise TALLYHOUSE_BATCH_MEMORY_MB.", {
      cause: error,
    });
  }
  if (/^(Binder|Parser|Catalog) Error/.test(message)) throw error;
  throw new Outage(QUERY_FAILED, `The archive could not be read or written: ${message}`, { cause: error });
}

/** Of every engine in this process, oldest first. */
const sessionStarts = new Map<Session, number>();

/** A local copy of an archive file must stay while a session that may be reading it runs. */
export function oldestSessionStart(): number | undefined {
  return sessionStarts.values().next().value;
}

/** This process's DuckDB and scratch space. DuckDB is loaded on first use, since most commands never need it. */
export class Engine {
  /** How many partitions are worked on side by side. */
  readonly jobsAtOnce: number;
  /** How many records one query of a job is given. */
  rowsPerStep: number;
  private readonly settings: EngineSettings;
  private opened: Promise<{ instance: DuckDBInstance; root: string }> | undefined;

  constructor(settings: EngineSettings) {
    this.settings = settings;
    this.jobsAtOnce = coresWith(settings.memoryMb, MB_PER_JOB);
    this.rowsPerStep = Math.floor((ROWS_PER_MB * settings.memoryMb) / this.jobsAtOnce);
  }

  /** An engine with a DuckDB of its own, for a task that changes its settings. */
  separate(memoryMb = this.settings.memoryMb): Engine {
    return new Engine({ ...this.settings, memoryMb });
  }

  async session<T>(task: (session: Session) => Promise<T>): Promise<T> {
    this.opened ??= this.open();
    const { instance, root } = await this.opened;
    const folder = await mkdtemp(join(root, "task-"));
    const connection = await instance.connect();
    const session = new Session(connection, folder);
    sessionStarts.set(session, Date.now());
    try {
      return await task(session);
    } finally {
      sessionStarts.delete(session);
      connection.closeSync();
      await rm(folder, { recursive: true, force: true });
    }
  }

  async close(): Promise<void> {
    const opened = await this.opened;
    this.opened = undefined;
    if (!opened) return;
    opened.instance.closeSync();
    await rm(opened.root, { recursive: true, force: true });
  }

  private async open(): Promise<{ instance: DuckDBInstance; root: string }> {
    const { scratchDir, memoryMb } = this.settings;
    await mkdir(scratchDir, { recursive: true });
    await removeFoldersOfDeadProcesses(scratchDir);
    const root = await mkdtemp(join(scratchDir, await ownPrefix()));
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const instance = await DuckDBInstance.create(":memory:", {
      memory_limit: `${memoryMb}MiB`,
      threads: String(coresWith(memoryMb, MB_PER_THREAD)),
      temp_directory: join(root, "spill"),
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      enable_external_file_cache: "false",
    });
    return { instance, root };
  }
}
