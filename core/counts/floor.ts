import {
  encodeTimes,
  FLOOR_CLOCK_ENTRY,
  ID_TIMES_ENTRY,
  LATEST_CLAIM_ENTRY,
  MARKS_LOST_ENTRY,
  markEntry,
  WITNESS_ENTRY,
} from "../../schemas/counts/live-values.ts";
import { floorKey, restartKey } from "../../schemas/history-keys.ts";
import { decodeRestartPoint, encodeRestartPoint, type RestartPoint, STAMP_ONLY } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Proof } from "../history-proof.ts";
import type { HistoryStore } from "../ports/history-store.ts";
import type { LiveFloor } from "../ports/live-store.ts";
import { readRow } from "../read-rows.ts";

/** History holds every event of the partition before `position`. */
export interface Floor extends RestartPoint {
  position: Position;
}

export async function readFloor(history: HistoryStore, partition: number): Promise<Floor | undefined> {
  const key = restartKey(partition);
  const row = await readRow(history, key);
  return row && { position: row.stamp, ...decodeRestartPoint(row.value) };
}

export async function writeFloor(
  history: HistoryStore,
  partition: number,
  { position, ...point }: Floor,
): Promise<void> {
  // Readers' row first: live takes its floor from the other, and readers distrust a history whose floor is below live's.
  await history.put([{ key: floorKey(partition), stamp: position, value: STAMP_ONLY }]);
  await history.put([{ key: restartKey(partition), stamp: position, value: encodeRestartPoint(point) }]);
}

export function liveFloor({ position, marks, marksLostUpTo, idTimes, latestClaim, clock, witness }: Floor): LiveFloor {
  const entries = new Map([...marks].map(([producer, mark]) => [markEntry(producer), String(mark.sequence)]));
  const more = {
    [MARKS_LOST_ENTRY]: marksLostUpTo,
    [ID_TIMES_ENTRY]: idTimes && encodeTimes(idTimes),
    [LATEST_CLAIM_ENTRY]: latestClaim,
    [FLOOR_CLOCK_ENTRY]: clock,
    [WITNESS_ENTRY]: witness,
  };
  for (const [name, value] of Object.entries(more)) if (value !== undefined) entries.set(name, String(value));
  return { position, entries };
}

/** That history has every count of the partition before a position. */
export const floorProof = (partition: number, atLeast: Position): Proof => ({ key: floorKey(partition), atLeast });
