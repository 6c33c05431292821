import { groupBy } from "../../core/collections.ts";
import { floorProof } from "../../core/counts/floor.ts";
import type { Standing } from "../../core/counts/fold.ts";
import { latestState } from "../../core/counts/toggle.ts";
import { unlessOutage } from "../../core/errors.ts";
import { type Proof, readProved } from "../../core/history-proof.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveView } from "../../core/ports/live-store.ts";
import { firstRows } from "../../core/read-rows.ts";
import { correctionEntry, decodeLiveMemberState } from "../../schemas/counts/live-values.ts";
import { subjectOfRow } from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { decodeMemberState, ifReadable, type MemberState } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";

/** From here on, one scan to see whether history has any member is cheaper than asking for each. */
const MEMBERS_WORTH_A_SCAN = 200;

/** Each member's word at the view's checkpoint: from live where live is sure of it, and otherwise with history's help. */
export async function memberStandings(
  history: HistoryStore,
  partition: number,
  view: LiveView,
  members: string[],
): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  const doubtful = new Map<string, string>();
  for (const member of members) {
    const entry = view.entries.get(member);
    const word = entry === undefined ? undefined : decodeLiveMemberState(entry);
    standings.set(member, { word, sure: word?.sure ?? false });
    // Until a correction is reconciled, history may hold the very word that it voids.
    if (word?.sure || word?.isTainted || view.entries.has(correctionEntry(subjectOfRow(member)))) continue;
    doubtful.set(member, rowKey(partition, member));
  }
  if (doubtful.size === 0) return standings;

  const rows = await unlessOutage(readMemberRows(history, doubtful, floorProof(partition, view.state.floor)));
  if (!rows) return standings;
  for (const [member, key] of doubtful) {
    standings.set(member, withHistory(standings.get(member)?.word, rows.get(key), view.state.checkpoint));
  }
  return standings;
}

/** A post that has gone viral since the last reconcile has thousands of new members, and history has none of it. */
async function readMemberRows(history: HistoryStore, keysByMember: Map<string, string>, proof: Proof) {
  const keys: string[] = [];
  for (const [prefix, some] of groupBy(keysByMember.values(), (key) => key.slice(0, key.lastIndexOf("\t")))) {
    const isWorthAsking = some.length >= MEMBERS_WORTH_A_SCAN;
    if (isWorthAsking && (await firstRows(history, { from: `${prefix}\t`, to: `${prefix}\n` }, 1)).length === 0)
      continue;
    for (const key of some) keys.push(key);
  }
  return readProved(history, keys, proof);
}

function withHistory(liveState: MemberState | undefined, row: HistoryRow | undefined, checkpoint: Position): Standing {
  // A row ahead of the checkpoint may already hold the very words that are about to be decided.
  if (row && row.stamp > checkpoint) return { word: liveState, sure: false };
  const stored = ifReadable(() => ({ word: row && decodeMemberState(row.value) }));
  if (!stored) return { word: liveState, sure: false };
  return {
    word: liveState ? latestState(stored.word, liveState) : stored.word,
    sure: true,
    isPatched: liveState !== undefined,
  };
}
