import type { Codec } from "../core/codec.ts";
import { type Floor, readFloor } from "../core/floor.ts";
import { logRecreated } from "../core/log-halts.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import { cutRecord } from "../schemas/activity.ts";
import { generationOf, type Position, positionOf } from "../schemas/position.ts";
import { Archiver } from "./archiver.ts";
import { currentShape, type WholeLogPorts } from "./whole-log.ts";

export interface CutPorts extends WholeLogPorts {
  codec: Codec;
  history: HistoryStore;
  /** Waits a bounded time for live to pass a position. */
  awaitLive(partition: number, position: Position): Promise<void>;
}

export interface Cut {
  cut: Position;
  /** Read before the cut was made, and so below it. */
  floor: Floor | undefined;
}

/** Ends the partition's epoch, and returns once everything before that is archived. */
export async function makeCut(ports: CutPorts, partition: number, options: { acceptNewLog: boolean }): Promise<Cut> {
  const { log, codec, history } = ports;
  const floor = await readFloor(history, partition);
  const shape = await currentShape(log, "activity", ports.partitions);
  const isSameLog = shape.generation === (floor ? generationOf(floor.position) : 1);
  if (!isSameLog && !options.acceptNewLog) throw logRecreated("activity", shape.generation);

  const record = { key: "", value: await codec.encode("activity", cutRecord(ports.now())) };
  const nextOffset = (await log.append("activity", new Map([[partition, [record]]]))).get(partition) as number;
  const cut = positionOf(shape.generation, nextOffset);
  await new Archiver(ports, { topic: "activity", shape, partition }).archiveUpTo(nextOffset);
  // Member rows that are published ahead of the processor would make it flag its toggles as unsure.
  if (floor && isSameLog) await ports.awaitLive(partition, cut);
  return { cut, floor };
}
