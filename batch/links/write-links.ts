import { sum } from "../../core/collections.ts";
import { readLinkRow } from "../../core/links/link-rules.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import type { LinksFile, LinksTable } from "../../schemas/commits.ts";
import type { Link } from "../../schemas/links/link.ts";
import { keyOfLink, workspaceOfLink } from "../../schemas/links/link-names.ts";
import type { Position } from "../../schemas/log/position.ts";
import { LINKS } from "../../schemas/table-columns.ts";
import { type Archive, FILES_PER_QUERY } from "../archive/archive.ts";
import type { DuckdbJob } from "../job/duckdb-job.ts";
import { dueForMerge, inSteps, rowsIn } from "../job/steps.ts";
import type { Session } from "../sql/engine.ts";
import { parquetPaths } from "../sql/sql-text.ts";
import { IS_SAME_LINK, loadLinks, textOfLink } from "./link-rows.ts";

/** In characters. A file is sorted in memory, and an edit rewrites the one that has its link. */
const MAX_FILE_SIZE = 8_000_000;

interface Site {
  job: DuckdbJob;
  session: Session;
  archive: Archive;
}

/** Gives the files of the table of links at `cut`, from an earlier one and the rows of the links that have changed. */
export async function writeLinks(
  site: Site,
  table: LinksTable,
  changed: AsyncIterable<HistoryRow[]>,
  cut: Position,
): Promise<{ kept: LinksFile[]; written: LinksFile[]; ended: LinksFile[] }> {
  const { session } = site;
  const [standing, ended] = [new LinksWriter(site), new LinksWriter(site)];
  await session.run("CREATE TEMP TABLE outdated (workspace VARCHAR, domain VARCHAR, key VARCHAR)");
  for await (const page of changed) {
    const links = page.map(({ value }) => readLinkRow(value));
    const old = table.cut > 0 ? links.filter(({ position, reused }) => position < table.cut || reused !== false) : [];
    const names = old.map((link) => [workspaceOfLink(link), link.domain ?? "", keyOfLink(link)]);
    await session.load("names", ["workspace", "domain", "key"], [names]);
    await session.run("INSERT INTO outdated FROM names");
    for (const link of links) if (link.position < cut) await ("ended" in link ? ended : standing).add(link);
  }
  const { kept, rewritten } = await withoutOutdated(site, table.files);
  // A table with no file has no columns, and cannot be opened.
  const written = [...(await standing.finish(kept.length + rewritten.length === 0)), ...rewritten];
  const endedBefore = await withoutOutdated(site, table.ended);
  return { kept, written, ended: [...endedBefore.kept, ...endedBefore.rewritten, ...(await ended.finish(false))] };
}

class LinksWriter {
  private readonly site: Site;
  private readonly written: LinksFile[] = [];
  private texts: string[] = [];
  private size = 0;

  constructor(site: Site) {
    this.site = site;
  }

  async add(link: Link): Promise<void> {
    const text = textOfLink(link);
    this.texts.push(text);
    this.size += text.length;
    if (this.size >= MAX_FILE_SIZE) await this.write();
  }

  async finish(needsFile: boolean): Promise<LinksFile[]> {
    if (this.texts.length > 0 || (needsFile && this.written.length === 0)) await this.write();
    return this.written;
  }

  private async write(): Promise<void> {
    const { job, session } = this.site;
    const files = await job.write(LINKS, await loadLinks(session, this.texts), true);
    this.written.push(...files.map(({ name, rows, sha256 }) => ({ name, rows, sha256, size: this.size })));
    [this.texts, this.size] = [[], 0];
  }
}

/** It merges small files on its way. */
async function withoutOutdated({ job, session, archive }: Site, files: LinksFile[]) {
  const bySize = (some: LinksFile[]) => some.map((file) => ({ file, rows: file.size }));
  const small = files.filter(({ size }) => size < MAX_FILE_SIZE / 2);
  const replaced = new Set(dueForMerge(bySize(small)).map(({ file }) => file));
  const hasOutdated = (await session.all("SELECT 1 FROM outdated LIMIT 1")).length > 0;
  for await (const batch of archive.batches(hasOutdated ? files : [])) {
    const found = await session.all<{ filename: string }>(`
      SELECT DISTINCT filename FROM read_parquet(${parquetPaths(batch.paths)}, hive_partitioning = false, filename = true) l
      SEMI JOIN outdated c ON ${IS_SAME_LINK}`);
    for (const { filename } of found) replaced.add(batch.files[batch.paths.indexOf(filename)] as LinksFile);
  }
  const rewritten: LinksFile[] = [];
  for (const step of inSteps(bySize([...replaced]), { rows: MAX_FILE_SIZE, files: FILES_PER_QUERY })) {
    const parts = step.map(({ file }) => file);
    const rest = `(FROM ${await job.read(LINKS, parts)} l ANTI JOIN outdated c ON ${IS_SAME_LINK})`;
    for (const { name, rows, sha256 } of await job.write(LINKS, rest)) {
      rewritten.push({
        name,
        rows,
        sha256,
        size: Math.ceil((sum(parts.map(({ size }) => size)) * rows) / rowsIn(parts)),
      });
    }
    await job.endStep();
  }
  return { kept: files.filter((file) => !replaced.has(file)), rewritten };
}
