import { isDeepStrictEqual } from "node:util";
import { type Difference, namesOfSubject } from "../../core/audit/runs.ts";
import { listEntities } from "../../core/commands/catalog.ts";
import { FIRST_PROGRESS, readProgress } from "../../core/commands/command-progress.ts";
import { type DecidingStores, decideCommands } from "../../core/commands/decide-commands.ts";
import type { EventLog } from "../../core/ports/event-log.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { NO_LINK_CACHE } from "../../core/ports/link-cache.ts";
import { prefixOf, withLead } from "../../schemas/access/workspace-names.ts";
import { ENTITY_BODIES, type PlacedCommand } from "../../schemas/command.ts";
import {
  ALL_PLACES,
  ALL_ROWS,
  COMMANDS_CHECKPOINT_KEY,
  entityOfKey,
  entityRows,
  nameInEntityKey,
  targetsIndexedKey,
} from "../../schemas/history-keys.ts";
import { CLEARED, decodeLink, encodeIndexedUpTo, ifReadable } from "../../schemas/history-values.ts";
import { type Position, positionOf } from "../../schemas/log/position.ts";
import { CHANGE_ENTITY } from "../../schemas/webhooks/webhook-keys.ts";
import { forEachCommandPage } from "../archive/archived-commands.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { findTruncation, type TruncationPorts } from "../repair/truncations.ts";
import { commandsIn } from "../sql/sql-text.ts";

type Ports = WholeLogPorts & DecidingStores & TruncationPorts;

export interface CheckedCommands {
  differences: Difference[];
  repairs: HistoryRow[];
  /** Links, keys and the like that no command has made. */
  ghosts: HistoryRow[];
}

/** Decides the archived commands again into an empty `scratch`, and sets history's links, keys and the like against that. */
export async function* checkCommands(ports: Ports, scratch: HistoryStore): AsyncIterable<CheckedCommands> {
  const { history } = ports;
  const { end, hasGaps } = await extentOf(ports);
  const cut = Math.min(end, (await readProgress(history))?.checkpoint ?? end);
  await decideAgain(ports, scratch, cut);
  const isOfDeleted = await deletedWorkspacesTest(scratch);
  // The record of a change goes once webhooks have been told of it.
  const isChecked = (row: HistoryRow): boolean =>
    row.key !== COMMANDS_CHECKPOINT_KEY && entityOfKey(row.key) !== CHANGE_ENTITY && !isOfDeleted(row);

  for await (const page of scratch.scan(ALL_ROWS)) {
    const stored = await history.get(page.map(({ key }) => key));
    const isOwed = await indexedTest(history, page);
    const wrong = page.filter(isChecked).filter((wanted) => {
      const held = stored.get(wanted.key);
      // History may know what a lost command did.
      return held ? !hasGaps && held.stamp <= cut && !isSame(held, wanted) : wanted.value !== CLEARED && isOwed(wanted);
    });
    yield {
      differences: wrong.map(({ key }) => differenceAt(key, stored.has(key) ? "wrong" : "missing", "restored")),
      repairs: wrong.map((row) => ({ ...row, stamp: Math.max(row.stamp, stored.get(row.key)?.stamp ?? 0) })),
      ghosts: [],
    };
  }
  for (const entity of hasGaps ? [] : ["link", ...Object.keys(ENTITY_BODIES)]) {
    for await (const page of history.scan(entityRows(entity))) {
      const made = await scratch.get(page.map(({ key }) => key));
      const ghosts = page.filter((row) => row.stamp <= cut && !made.has(row.key) && isChecked(row));
      yield {
        differences: ghosts.map(({ key }) => differenceAt(key, "never created", "removed")),
        repairs: [],
        ghosts,
      };
    }
  }
}

async function extentOf(ports: Ports): Promise<{ end: Position; hasGaps: boolean }> {
  const { archive, engine } = ports;
  const files = await archive.files("commands");
  const footers = await archive.footers(files);
  let missing = files.reduce((sum, { firstOffset }, at) => sum + (footers[at]?.nextOffset ?? 0) - firstOffset, 0);
  for await (const { paths } of archive.batches(files)) {
    const sql = `SELECT count(*) AS rows FROM ${commandsIn(paths)}`;
    missing -= (await engine.session((session) => session.all<{ rows: number }>(sql)))[0]?.rows ?? 0;
  }
  const [first, last] = [files[0], files.at(-1)];
  // A log that was replaced, or that lost its end, may have had more than was archived.
  const isFirstLog =
    first?.generation === 1 && last?.generation === 1 && (await ports.log.describe("commands"))?.generation === 1;
  const hasGaps =
    missing > 0 || !isFirstLog || (await findTruncation(ports, { topic: "commands", partition: 0 }, 1)) !== undefined;
  return { end: last ? positionOf(last.generation, footers.at(-1)?.nextOffset ?? 0) : 0, hasGaps };
}

/** A claim's resets have been appended already. */
async function decideAgain(ports: Ports, scratch: HistoryStore, cut: Position): Promise<void> {
  const log: EventLog = Object.assign(Object.create(ports.log), { append: async () => new Map() });
  const stores = { ...ports, log, history: scratch, linkCache: NO_LINK_CACHE };
  let progress = FIRST_PROGRESS;
  await forEachCommandPage(ports.archive, ports.engine, { to: cut }, async (page) => {
    progress = await decideCommands(stores, progress, page, { position: (page.at(-1) as PlacedCommand).position + 1 });
  });
}

/** Links of version 0.1 get their rows by target only once their owner looks for one. */
async function indexedTest(history: HistoryStore, rows: HistoryRow[]): Promise<(row: HistoryRow) => boolean> {
  const markOf = ({ key }: HistoryRow) =>
    entityOfKey(key) === "target" ? targetsIndexedKey(nameInEntityKey(key)) : undefined;
  const marks = await history.get([...new Set(rows.flatMap((row) => markOf(row) ?? []))]);
  return (row) => {
    const mark = markOf(row);
    return mark === undefined || marks.get(mark)?.value === encodeIndexedUpTo(ALL_PLACES);
  };
}

/** A deletion removes rows, and rewrites others, with no command. */
async function deletedWorkspacesTest(scratch: HistoryStore): Promise<(row: HistoryRow) => boolean> {
  const deleted = (await listEntities(scratch, "workspace")).filter(({ deletedAt }) => deletedAt !== null);
  const traces = deleted.map(({ key: id }) => ({
    prefix: prefixOf(id),
    inValue: [JSON.stringify(prefixOf(id)).slice(1, -1), `"workspace":"${id}"`],
  }));
  return ({ key, value }) =>
    traces.some(({ prefix, inValue }) => key.includes(prefix) || inValue.some((trace) => value.includes(trace)));
}

function isSame(held: HistoryRow, wanted: HistoryRow): boolean {
  if (held.value === wanted.value) return true;
  // Version 0.1 wrote a link's row differently.
  const [one, other] = [held, wanted].map(({ value }) =>
    ifReadable(() => ({ ...decodeLink(value), reused: undefined })),
  );
  return one !== undefined && isDeepStrictEqual(one, other);
}

function differenceAt(key: string, served: string, correct: string): Difference {
  const entity = entityOfKey(key);
  const name = entity === "expiry" ? key.slice(key.lastIndexOf("\t") + 1) : nameInEntityKey(key);
  return { ...namesOfSubject(withLead(`${entity}:`, name)), value: entity, served, correct };
}
