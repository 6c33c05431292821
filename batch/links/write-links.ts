import { isoTime } from "../../core/calendar.ts";
import { sum } from "../../core/collections.ts";
import { readLinkRow } from "../../core/links/link-rules.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import type { LinksFile } from "../../schemas/commits.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink, workspaceOfLink } from "../../schemas/links/link-names.ts";
import type { Position } from "../../schemas/log/position.ts";
import { LINKS } from "../../schemas/table-columns.ts";
import { type Archive, FILES_PER_QUERY } from "../archive/archive.ts";
import type { DuckdbJob } from "../job/duckdb-job.ts";
import { dueForMerge, inSteps, rowsIn } from "../job/steps.ts";
import type { Session } from "../sql/engine.ts";
import { literal, parquetPaths } from "../sql/sql-text.ts";

/** In characters. A file is sorted in memory, and an edit rewrites the one that has its link. */
const MAX_FILE_SIZE = 8_000_000;
const IS_SAME_LINK =
  "l.key = c.key AND coalesce(l.domain, '') = c.domain AND (l.domain IS NULL OR l.workspace = c.workspace)";

interface Site {
  job: DuckdbJob;
  session: Session;
  archive: Archive;
}

/** Gives the files of the table of links at `cut`, from those at `since` and the rows of the links that have changed. */
export async function writeLinks(
  site: Site,
  files: LinksFile[],
  changed: AsyncIterable<HistoryRow[]>,
  { since, cut }: { since: Position; cut: Position },
): Promise<{ kept: LinksFile[]; written: LinksFile[] }> {
  const { session } = site;
  const written: LinksFile[] = [];
  let [texts, size]: [string[], number] = [[], 0];
  await session.run("CREATE TEMP TABLE outdated (workspace VARCHAR, domain VARCHAR, key VARCHAR)");
  for await (const page of changed) {
    const links = page.map(({ value }) => readLinkRow(value));
    const old = files.length > 0 ? links.filter(({ position, reused }) => position < since || reused !== false) : [];
    const names = old.map((link) => [workspaceOfLink(link), link.domain ?? "", keyOfLink(link)]);
    await session.load("names", ["workspace", "domain", "key"], [names]);
    await session.run("INSERT INTO outdated FROM names");
    for (const link of links) {
      if ("ended" in link || link.position >= cut) continue;
      texts.push(textOf(link));
      size += texts.at(-1)?.length ?? 0;
      if (size < MAX_FILE_SIZE) continue;
      written.push(...(await writeTexts(site, texts, size)));
      [texts, size] = [[], 0];
    }
  }
  const { kept, rewritten } = await withoutOutdated(site, files);
  written.push(...rewritten);
  // A table with no file has no columns, and cannot be opened.
  if (texts.length > 0 || kept.length + written.length === 0) written.push(...(await writeTexts(site, texts, size)));
  return { kept, written };
}

function textOf(link: WholeLink): string {
  const { url, title, tags, expiresAt } = link.settings;
  const names = { workspace: workspaceOfLink(link), subject: bareName(subjectOfLink(link)), key: keyOfLink(link) };
  const times = { created_at: isoTime(link.createdAt), expires_at: isoTime(expiresAt) };
  return JSON.stringify({ ...names, domain: link.domain, owner: bareName(link.owner), url, title, tags, ...times });
}

async function writeTexts({ job, session }: Site, texts: string[], size: number): Promise<LinksFile[]> {
  await session.load("link_texts", ["text"], [texts.map((text) => [text])]);
  const links = `(SELECT unnest(from_json(text, ${literal(JSON.stringify(LINKS.columns))})) FROM link_texts)`;
  return (await job.write(LINKS, links, true)).map(({ name, rows, sha256 }) => ({ name, rows, sha256, size }));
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
