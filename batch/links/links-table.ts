import { isoTime } from "../../core/calendar.ts";
import { chunks } from "../../core/collections.ts";
import { readDecided, readProgress, requireProgress } from "../../core/commands/command-progress.ts";
import { Halt } from "../../core/errors.ts";
import { readLinkRow } from "../../core/links/link-rules.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { LINKS_FOLDER, linksName, PUBLIC_LINKS, startOf } from "../../schemas/archive-layout.ts";
import { type DerivedFile, LINKS_TABLE, type LinksTable } from "../../schemas/commits.ts";
import { entityRows, linkKey } from "../../schemas/history-keys.ts";
import type { LinkSettings } from "../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink, workspaceOfLink } from "../../schemas/links/link-names.ts";
import type { Position } from "../../schemas/log/position.ts";
import { LINKS } from "../../schemas/table-columns.ts";
import { type Archive, DERIVED_FILE_LOST, FILES_PER_QUERY, filesFrom } from "../archive/archive.ts";
import { type CatalogPorts, catalogCommands } from "../archive/catalog.ts";
import { type Commit, newFileId, untilCommitted } from "../archive/commits.ts";
import { proveCommands } from "../archive/prove-files.ts";
import { archiveAll, type WholeLogPorts } from "../archive/whole-log.ts";
import { DuckdbJob } from "../job/duckdb-job.ts";
import { dueForMerge, inSteps, sharesOf } from "../job/steps.ts";
import type { Session } from "../sql/engine.ts";
import { commandsIn, parquetPaths } from "../sql/sql-text.ts";

/** The table `links`. The commands say which links have changed, and history says what became of each. */

type Ports = WholeLogPorts & CatalogPorts;

/** An edit rewrites the file that has its link. */
const PER_FILE = { rows: 100_000, files: FILES_PER_QUERY };
const LINKS_PER_READ = 2000;
const IS_SAME_LINK = `l.key = c.key AND l.domain IS NOT DISTINCT FROM c.domain AND (l.domain IS NULL OR l.workspace = c.workspace)`;

export const linksCommits = (archive: Archive) =>
  archive.commits<LinksTable>({ folder: LINKS_FOLDER, shape: LINKS_TABLE, filesOf: ({ files }) => files });

export async function updateLinksTable(ports: Ports, { isFromScratch }: { isFromScratch: boolean }): Promise<void> {
  const commits = linksCommits(ports.archive);
  await untilCommitted("the table of links", async () => {
    const base = await commits.latest();
    await commits.settle(base);
    const cut = (await readProgress(ports.history))?.checkpoint;
    // A history that has lost its links has none to give yet.
    if (cut === undefined || (!isFromScratch && cut <= (base.state?.cut ?? -1))) return true;
    await archiveAll(ports, ["commands"]);
    await proveCommands(ports);
    await catalogCommands(ports);
    return follow(ports, base, isFromScratch ? undefined : base.state, cut).catch(async (error) => {
      if (!(error instanceof Halt && error.code === DERIVED_FILE_LOST)) throw error;
      return (await commits.isOvertaken(base)) ? undefined : follow(ports, base, undefined, cut);
    });
  });
}

/** Undefined if another has committed first. */
function follow(ports: Ports, base: Commit<LinksTable>, table: LinksTable | undefined, cut: Position) {
  const { archive, engine, history } = ports;
  const commits = linksCommits(archive);
  return engine.session(async (session) => {
    const rows = table ? changedLinks(ports, table.cut, cut) : history.scan(entityRows("link"));
    await loadChanges(session, rows, table?.cut ?? 0, cut);
    await requireProgress(history, cut);
    const job = new DuckdbJob(session, archive, engine.rowsPerStep, () => commits.newFolder(base));
    const { kept, written } = await rewrite(job, session, archive, table?.files ?? []);

    const moves = written.map(({ name }) => ({ from: name, to: linksName(newFileId()) }));
    const files = [
      ...kept,
      ...written.map(({ sha256, rows }, at) => ({ name: moves[at]?.to as string, sha256, rows })),
    ];
    const dropped = (await archive.store.list(PUBLIC_LINKS)).filter((name) => !kept.some((file) => file.name === name));
    const commit = await commits.commit(base, { cut, files }, { moves, dropped });
    if (commit) await commits.settle(commit);
    return commit;
  });
}

async function* changedLinks(ports: Ports, from: Position, to: Position): AsyncIterable<HistoryRow[]> {
  const { archive, engine, history } = ports;
  const latest = await archive.latestFiles("commands", 0);
  const files = latest[0] && startOf(latest[0]) <= from ? latest : await archive.files("commands");
  for await (const { paths } of archive.batches(filesFrom(files, from))) {
    const sql = `SELECT DISTINCT key FROM ${commandsIn(paths)} WHERE entity = 'link' AND pos >= ${from} AND pos < ${to}`;
    const names = await engine.session((session) => session.all<{ key: string }>(sql));
    for (const some of chunks(names, LINKS_PER_READ)) {
      const keys = some.map(({ key }) => linkKey(key));
      const rows = await readDecided(history, keys, to);
      yield keys.flatMap((key) => rows.get(key) ?? []);
    }
  }
}

/** Fills `changed`. A link that has ended, or came after the cut, has no `url`. One that `is_new` has no row in the table yet. */
async function loadChanges(
  session: Session,
  pages: AsyncIterable<HistoryRow[]>,
  since: Position,
  cut: Position,
): Promise<void> {
  function rowOf({ value }: HistoryRow): string[] {
    const link = readLinkRow(value);
    const settings: Partial<LinkSettings> = "ended" in link || link.position >= cut ? {} : link.settings;
    const { url, title, tags, expiresAt } = settings;
    const names = { workspace: workspaceOfLink(link), subject: bareName(subjectOfLink(link)), key: keyOfLink(link) };
    const times = { created_at: isoTime(link.createdAt), expires_at: isoTime(expiresAt ?? null) };
    const is_new = link.position >= since && link.reused === false;
    return [
      JSON.stringify({
        ...names,
        domain: link.domain,
        owner: bareName(link.owner),
        url,
        title,
        tags,
        ...times,
        is_new,
      }),
    ];
  }
  async function* texts(): AsyncIterable<string[][]> {
    for await (const page of pages) yield page.map(rowOf);
  }
  await session.load("link_texts", ["text"], texts());
  const shape = JSON.stringify({ ...LINKS.columns, is_new: "BOOLEAN" });
  await session.run(`CREATE TEMP TABLE changed AS SELECT unnest(from_json(text, '${shape}')) FROM link_texts`);
}

async function rewrite(job: DuckdbJob, session: Session, archive: Archive, files: DerivedFile[]) {
  const [counts] = await session.all<{ standing: number; old: number }>(
    "SELECT count(url) AS standing, count(*) FILTER (NOT is_new) AS old FROM changed",
  );
  const replaced = new Set(dueForMerge(files.filter(({ rows }) => rows < PER_FILE.rows / 2)));
  for await (const batch of archive.batches(counts?.old ? files : [])) {
    const found = await session.all<{ filename: string }>(`
      SELECT DISTINCT filename FROM read_parquet(${parquetPaths(batch.paths)}, hive_partitioning = false, filename = true) l
      SEMI JOIN changed c ON ${IS_SAME_LINK}`);
    for (const { filename } of found) replaced.add(batch.files[batch.paths.indexOf(filename)] as DerivedFile);
  }
  const written: DerivedFile[] = [];
  for (const step of inSteps([...replaced], PER_FILE)) {
    written.push(
      ...(await job.write(LINKS, `(FROM ${await job.read(LINKS, step)} l ANTI JOIN changed c ON ${IS_SAME_LINK})`)),
    );
  }
  const kept = files.filter((file) => !replaced.has(file));
  for (const share of sharesOf(counts?.standing ?? 0, PER_FILE)) {
    // A table with no file has no columns, and cannot be opened.
    const evenIfEmpty = kept.length + written.length === 0;
    written.push(...(await job.write(LINKS, `(FROM changed WHERE url IS NOT NULL AND ${share})`, evenIfEmpty)));
  }
  return { kept, written };
}
