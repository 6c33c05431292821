import { floorKey, restartKey } from "../schemas/history-keys.ts";
import { decodeRestartPoint, encodeRestartPoint, type RestartPoint, STAMP_ONLY } from "../schemas/history-values.ts";
import { markEntry } from "../schemas/live-values.ts";
import type { Position } from "../schemas/position.ts";
import type { HistoryRow, HistoryStore } from "./ports/history-store.ts";
import type { LiveFloor } from "./ports/live-store.ts";

/** History holds every event of the partition before `position`. */
export interface Floor extends RestartPoint {
  position: Position;
}

export async function readFloor(history: HistoryStore, partition: number): Promise<Floor | undefined> {
  const key = restartKey(partition);
  const row = (await history.get([key])).get(key);
  return row && { position: row.stamp, ...decodeRestartPoint(row.value) };
}

export async function writeFloor(history: HistoryStore, partition: number, floor: Floor): Promise<void> {
  // Readers' row first: live takes its floor from the other, and readers distrust a history whose floor is below live's.
  await history.put([{ key: floorKey(partition), stamp: floor.position, value: STAMP_ONLY }]);
  await history.put([{ key: restartKey(partition), stamp: floor.position, value: encodeRestartPoint(floor) }]);
}

export function liveFloor({ position, marks }: Floor): LiveFloor {
  return {
    position,
    entries: new Map([...marks].map(([producer, mark]) => [markEntry(producer), String(mark.sequence)])),
  };
}

/** Whether rows read with the partition's floor as a witness hold everything before `position`. */
export function reachesFloor(rows: Map<string, HistoryRow>, partition: number, position: Position): boolean {
  const floor = rows.get(floorKey(partition));
  return floor !== undefined && floor.stamp >= position;
}
