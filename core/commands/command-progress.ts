import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { type Command, type PlacedCommand, verbOf } from "../../schemas/command.ts";
import { COMMANDS_CHECKPOINT_KEY } from "../../schemas/history-keys.ts";
import { decodeRecentChanges, encodeRecentChanges, type RecentChanges } from "../../schemas/history-values.ts";
import { type Position, positionOf } from "../../schemas/log/position.ts";
import { Outage } from "../errors.ts";
import { readProved } from "../history-proof.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import { readRow } from "../read-rows.ts";

/** An edge that misses more edits than this between two looks reads the others from the log. */
const MAX_RECENT_EDITS = 100;
/** One that misses more changes of the catalog than this reads all of it again. */
const MAX_RECENT_ENTRIES = 100;

export interface Progress extends RecentChanges {
  /** Every command before it has been decided. */
  checkpoint: Position;
}

export const FIRST_PROGRESS: Progress = {
  checkpoint: positionOf(1, 0),
  catalog: 0,
  edits: [],
  editsFrom: 0,
  entries: [],
  entriesFrom: 0,
};

/** Undefined if history has never had a command, or has lost them. */
export async function readProgress(history: Pick<HistoryStore, "get">): Promise<Progress | undefined> {
  const row = await readRow(history, COMMANDS_CHECKPOINT_KEY);
  return row && { ...decodeRecentChanges(row.value), checkpoint: row.stamp };
}

/** An emptied history must not be read as "there are no keys and no links". */
export async function requireProgress(history: HistoryStore, atLeast: Position): Promise<Progress> {
  const progress = await readProgress(history);
  if (progress && progress.checkpoint >= atLeast) return progress;
  throw commandsMissing();
}

/** Rows that commands wrote, from a history that proves to have every command before `checkpoint`. */
export async function readDecided(
  history: HistoryStore,
  keys: string[],
  checkpoint: Position,
): Promise<Map<string, HistoryRow>> {
  const proof = { key: COMMANDS_CHECKPOINT_KEY, atLeast: checkpoint, withoutRow: FIRST_PROGRESS.checkpoint };
  return (await readProved(history, keys, proof)) ?? Promise.reject(commandsMissing());
}

function commandsMissing(): Outage {
  return new Outage("history-missing", "History has lost its keys, metrics and links, and has not got them back yet.");
}

/** Moves the checkpoint, once the rows of the commands in between are written. */
export async function moveCheckpoint(history: HistoryStore, before: Progress, after: Progress): Promise<void> {
  // If history was wiped meanwhile, a new checkpoint would vouch for rows that are gone.
  if (before.catalog > 0) await requireProgress(history, before.checkpoint);
  await history.put([{ key: COMMANDS_CHECKPOINT_KEY, stamp: after.checkpoint, value: encodeRecentChanges(after) }]);
}

/** Edges keep the catalog, and of links only those that they can serve. They see for themselves when one expires. */
export const changesWhatEdgesKeep = (command: Command): boolean =>
  command.entity !== "link" || verbOf(command) === "update" || command.action === "delete";

/** It does not depend on the verdicts, so whoever reaches a checkpoint may write it. */
export function advanceProgress(before: Progress, commands: PlacedCommand[], checkpoint: Position): Progress {
  let [edits, entries] = [[...before.edits], [...before.entries]];
  for (const { command, position } of commands) {
    if (command.entity === "workspace" && command.action === "delete") {
      // Nothing of it is served any more, and its names must not stay here.
      edits = edits.filter(([, key]) => workspaceOf(key) !== command.key);
      entries = entries.filter(([, , key]) => workspaceOf(key) !== command.key);
    }
    if (command.entity !== "link") entries.push([position, command.entity, command.key]);
    else if (changesWhatEdgesKeep(command)) edits.push([position, command.key]);
  }
  const after = (listed: [Position, ...string[]] | undefined) => listed && listed[0] + 1;
  return {
    checkpoint,
    catalog: after(entries.at(-1)) ?? before.catalog,
    edits: edits.slice(-MAX_RECENT_EDITS),
    editsFrom: after(edits.at(-MAX_RECENT_EDITS - 1)) ?? before.editsFrom,
    entries: entries.slice(-MAX_RECENT_ENTRIES),
    entriesFrom: after(entries.at(-MAX_RECENT_ENTRIES - 1)) ?? before.entriesFrom,
  };
}
