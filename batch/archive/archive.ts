import { addDays, utcDay } from "../../core/calendar.ts";
import { Halt } from "../../core/errors.ts";
import { MAX_CLOCK_LEAD_MS } from "../../core/limits.ts";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import {
  type ArchiveFile,
  DISPUTES_FOLDER,
  FOOTER_KEYS,
  type Footer,
  parseArchiveName,
  startOf,
} from "../../schemas/archive-layout.ts";
import type { Topic } from "../../schemas/avro.ts";
import { currentVersion } from "../../schemas/avro.ts";
import { generationOf, offsetOf, type Position } from "../../schemas/log/position.ts";
import type { Engine } from "../sql/engine.ts";
import { parquetPaths } from "../sql/sql-text.ts";
import { type Checked, FileChecker } from "./file-checker.ts";

/** The archive as chains of files, one chain per partition and generation. The chain is the only manifest. */
export class Archive {
  readonly store: ArchiveStore;
  private readonly engine: Engine;
  private readonly checker: FileChecker;

  constructor(store: ArchiveStore, engine: Engine) {
    this.store = store;
    this.engine = engine;
    this.checker = new FileChecker(store);
  }

  /** In log order within each partition. */
  async files(topic: Topic, partition?: number): Promise<ArchiveFile[]> {
    const files = (await this.store.list(topic)).flatMap((name) => parseArchiveName(name) ?? []);
    return files
      .filter((file) => partition === undefined || file.partition === partition)
      .sort((a, b) => a.partition - b.partition || startOf(a) - startOf(b));
  }

  check(files: Pick<ArchiveFile, "name">[]): Promise<Checked[]> {
    return this.checker.check(files.map(({ name }) => name));
  }

  /** Halts if a file does not match its checksum. */
  async paths(files: Pick<ArchiveFile, "name">[]): Promise<string[]> {
    const checked = await this.check(files);
    const damaged = checked.find(({ state }) => state === "damaged");
    if (damaged) throw damagedFile(damaged);
    return checked.map(({ path }) => path);
  }

  /** Whatever takes the files at their word calls this first. Only a reconcile, which proves them again, need not. */
  async requireUndisputed(): Promise<void> {
    const [dispute] = (await this.store.list(DISPUTES_FOLDER)).sort();
    if (dispute)
      throw unprovedFiles(`files with no checksum, and ${dispute} in the archive says how another store differs`);
  }

  async activityPaths(): Promise<string[]> {
    await this.requireUndisputed();
    return this.paths(await this.files("activity"));
  }

  async footer(file: ArchiveFile): Promise<Footer> {
    return (await this.footers([file]))[0] as Footer;
  }

  /** Where the archived records of one generation end, given the files of one partition. */
  async end(files: ArchiveFile[], generation: number): Promise<Pick<Footer, "nextOffset" | "witness">> {
    const last = files.findLast((file) => file.generation === generation);
    return last ? this.footer(last) : { nextOffset: 0 };
  }

  async nextOffset(files: ArchiveFile[], generation: number): Promise<number> {
    return (await this.end(files, generation)).nextOffset;
  }

  /** Halts unless these files of one partition hold every record from `from` on, once each, and reach these positions. */
  async checkChain(files: ArchiveFile[], from: Position, reaching: Position[] = []): Promise<void> {
    const needed = filesFrom(files, from);
    const footers = await this.footers(needed);
    for (const [index, file] of needed.entries()) {
      const before = needed[index - 1];
      const holdsFrom = !before && file.generation === generationOf(from) && file.firstOffset <= offsetOf(from);
      const expected = before?.generation === file.generation ? (footers[index - 1] as Footer).nextOffset : 0;
      if (!holdsFrom && file.firstOffset !== expected) throw brokenChain(file, expected);
    }
    // A chain that is whole but short would pass for a smaller count.
    for (const position of reaching) {
      const end =
        footers[needed.findLastIndex(({ generation }) => generation === generationOf(position))]?.nextOffset ?? 0;
      if (end < offsetOf(position)) throw shortChain(end, position);
    }
  }

  private async footers(files: ArchiveFile[]): Promise<Footer[]> {
    if (files.length === 0) return [];
    const paths = await this.paths(files);
    const rows = await this.engine.session((session) =>
      session.all<{ path: string; key: string; value: string }>(
        `SELECT file_name AS path, key::VARCHAR AS key, value::VARCHAR AS value
         FROM parquet_kv_metadata(${parquetPaths(paths)})`,
      ),
    );
    const values = new Map(rows.map(({ path, key, value }) => [`${key} ${path}`, value]));
    return paths.map((path, index) => {
      const read = (key: string): number => Number(values.get(`${key} ${path}`));
      if (!(read(FOOTER_KEYS.format) <= currentVersion((files[index] as ArchiveFile).topic))) {
        throw new Halt(
          "archive-format",
          `${files[index]?.name} in the archive was not written by Tallyhouse, or by a newer one. If so, upgrade this one.`,
        );
      }
      const witness = values.get(`${FOOTER_KEYS.witness} ${path}`) || undefined;
      return { nextOffset: read(FOOTER_KEYS.nextOffset), partitions: read(FOOTER_KEYS.partitions), witness };
    });
  }
}

/** Of one partition's files, those that can hold a record at or after `from`. */
export function filesFrom(files: ArchiveFile[], from: Position): ArchiveFile[] {
  return files.slice(
    Math.max(
      0,
      files.findLastIndex((file) => startOf(file) <= from),
    ),
  );
}

/** Those that can hold an event of this time or later: no record's time is far ahead of its arrival. */
export function filesSince(files: ArchiveFile[], time: number): ArchiveFile[] {
  // One more day, for brokers whose clocks differ.
  const firstDay = addDays(utcDay(time - MAX_CLOCK_LEAD_MS), -1);
  return files.slice(
    Math.max(
      0,
      files.findIndex((_, index) => (files[index + 1]?.day ?? firstDay) >= firstDay),
    ),
  );
}

function damagedFile({ name, path }: Checked): Halt {
  const copy = path.endsWith(".parquet") ? "" : ` Delete its local copy ${path} first, which may be all that is wrong.`;
  return new Halt(
    "archive-damaged",
    `${name} in the archive does not match its checksum.${copy} Restore it from a backup, or run ` +
      "`tallyhouse accept-gaps --trust-archive` to replace it by what the log still has of it.",
  );
}

export function unprovedFiles(what: string): Halt {
  return new Halt(
    "archive-unproved",
    `An earlier release wrote ${what}. If the archive is damaged, restore it from a backup and run \`tallyhouse reconcile\`. ` +
      "If it is right, run `tallyhouse accept-gaps --trust-archive`.",
  );
}

function brokenChain(file: ArchiveFile, expected: number): Halt {
  const fault =
    file.firstOffset > expected
      ? `lacks offsets ${expected}–${file.firstOffset - 1} before ${file.name}. Restore the missing file`
      : `holds offsets ${file.firstOffset}–${expected - 1} twice. Remove ${file.name} or the file before it`;
  return new Halt("archive-broken", `The archive ${fault}.`);
}

export function shortChain(end: number, position: Position): Halt {
  return new Halt(
    "archive-broken",
    `The archive lacks offsets ${end}–${offsetOf(position) - 1} of log ${generationOf(position)}, which were already counted. ` +
      "Check TALLYHOUSE_ARCHIVE, or restore its files. If they are lost, run `tallyhouse accept-gaps --trust-archive`.",
  );
}
