import { currentShape } from "../batch/whole-log.ts";
import type { Presence } from "../core/ports/presence.ts";
import { pause } from "../core/waiting.ts";
import { CountProcessor, type CountProcessorPorts } from "../processors/count-processor.ts";
import type { Shipper } from "../producers/shipper.ts";
import { allPartitions } from "../schemas/partitioner.ts";
import { type Position, positionOf } from "../schemas/position.ts";

export const COUNTING_STAGE = "counts";

/** A processor that is announced but gets nowhere for this long is taken for dead. */
const PATIENCE_MS = 2000;
const POLL_MS = 10;

export type CatchUpPorts = CountProcessorPorts & { presence: Presence };

/** Returns once live has passed each partition's target, or the time is up. It counts here if nobody else does. */
export async function countUpTo(
  ports: CatchUpPorts,
  targets: Map<number, Position>,
  withinMs = Number.POSITIVE_INFINITY,
): Promise<void> {
  const deadline = performance.now() + withinMs;
  const processor = new CountProcessor(ports);
  try {
    let isOurs = (await ports.presence.workers(COUNTING_STAGE)).length === 0;
    let last = { checkpoints: "", at: performance.now() };
    for (let behind = [...targets.keys()]; behind.length > 0 && performance.now() < deadline; ) {
      if (isOurs) for (const failure of (await processor.step(behind, 0)).values()) throw failure;
      const views = await Promise.all(behind.map((partition) => ports.live.read(partition, {})));
      const checkpoints = views.map((view) => view?.state.checkpoint ?? 0);
      behind = behind.filter(
        (partition, index) => (checkpoints[index] as Position) < (targets.get(partition) as Position),
      );
      const hasMoved = String(checkpoints) !== last.checkpoints;
      if (hasMoved) last = { checkpoints: String(checkpoints), at: performance.now() };
      isOurs ||= performance.now() - last.at > PATIENCE_MS;
      if (behind.length > 0 && !(isOurs && hasMoved)) await pause(POLL_MS);
    }
  } finally {
    await processor.close();
  }
}

/** Ships this folder's spool, and returns once everything in the log is counted. */
export async function catchUp(
  ports: CatchUpPorts & { shipper: Shipper },
  partitions = allPartitions(ports.partitions),
): Promise<void> {
  const { generation } = await currentShape(ports.log, "activity", ports.partitions);
  await ports.shipper.drain();
  const ranges = await ports.log.ranges("activity");
  const endOf = (partition: number): Position => positionOf(generation, ranges[partition]?.nextOffset ?? 0);
  await countUpTo(ports, new Map(partitions.map((partition) => [partition, endOf(partition)])));
}
