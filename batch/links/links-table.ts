import { chunks } from "../../core/collections.ts";
import { readDecided, readProgress, requireProgress } from "../../core/commands/command-progress.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { LINKS_FOLDER, linksName, PUBLIC_LINKS, startOf } from "../../schemas/archive-layout.ts";
import { LINKS_TABLE, type LinksTable } from "../../schemas/commits.ts";
import { entityRows, linkKey } from "../../schemas/history-keys.ts";
import type { Position } from "../../schemas/log/position.ts";
import { type Archive, filesFrom } from "../archive/archive.ts";
import { type CatalogPorts, catalogCommands } from "../archive/catalog.ts";
import { type Commit, newFileId, untilCommitted } from "../archive/commits.ts";
import { isLostDerivedFile } from "../archive/derived-files.ts";
import { proveCommands } from "../archive/prove-files.ts";
import { archiveAll, type WholeLogPorts } from "../archive/whole-log.ts";
import { DuckdbJob } from "../job/duckdb-job.ts";
import { commandsIn } from "../sql/sql-text.ts";
import { writeLinks } from "./write-links.ts";

/** The table `links`. The commands say which links have changed, and history says what became of each. */

type Ports = WholeLogPorts & CatalogPorts;

const NO_LINKS: LinksTable = { cut: 0, files: [], ended: [] };

export const filesOfLinks = ({ files, ended }: LinksTable) => [...files, ...ended];

export const linksCommits = (archive: Archive) =>
  archive.commits<LinksTable>({ folder: LINKS_FOLDER, shape: LINKS_TABLE, filesOf: filesOfLinks });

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
      if (!isLostDerivedFile(error)) throw error;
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
    const job = new DuckdbJob(session, archive, engine.rowsPerStep, () => commits.newFolder(base));
    const { kept, written, ended } = await writeLinks({ job, session, archive }, table ?? NO_LINKS, rows, cut);
    await requireProgress(history, cut);

    const moves = written.map(({ name }) => ({ from: name, to: linksName(newFileId()) }));
    const files = [...kept, ...written.map((file, at) => ({ ...file, name: moves[at]?.to as string }))];
    const dropped = (await archive.store.list(PUBLIC_LINKS)).filter((name) => !kept.some((file) => file.name === name));
    const commit = await commits.commit(base, { cut, files, ended }, { moves, dropped });
    if (commit) await commits.settle(commit);
    return commit;
  });
}

async function* changedLinks(ports: Ports, from: Position, to: Position): AsyncIterable<HistoryRow[]> {
  const { archive, engine, history } = ports;
  const latest = await archive.latestFiles("commands", 0);
  const files = latest[0] && startOf(latest[0]) <= from ? latest : await archive.files("commands");
  for await (const { paths } of archive.batches(filesFrom(files, from))) {
    const sql = `SELECT DISTINCT key FROM ${commandsIn(paths)} WHERE entity = 'link' AND action <> 'admit' AND pos >= ${from} AND pos < ${to}`;
    const names = await engine.session((session) => session.all<{ key: string }>(sql));
    yield* rowsOfLinks(
      history,
      names.map(({ key }) => key),
      to,
    );
  }
}

const LINKS_PER_READ = 2000;

/** From a history that has decided every command before `checkpoint`. */
export async function* rowsOfLinks(
  history: HistoryStore,
  names: string[],
  checkpoint: Position,
): AsyncIterable<HistoryRow[]> {
  for (const keys of chunks(names.map(linkKey), LINKS_PER_READ)) {
    const rows = await readDecided(history, keys, checkpoint);
    yield keys.flatMap((key) => rows.get(key) ?? []);
  }
}
