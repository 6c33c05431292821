import type { Topic } from "../schemas/avro.ts";
import { Halt } from "./errors.ts";
import type { Cursor, OffsetRange, TopicShape } from "./ports/event-log.ts";

/** The ways in which a log stops being the one that a checkpoint was made on, each with its way out. */

export function logRecreated(topic: Topic, generation: number): Halt {
  const wayOut =
    generation === 0
      ? "It was not created by Tallyhouse: delete it, then run `tallyhouse replay`."
      : "Run `tallyhouse replay` to go on from the archive. Records that were never archived are lost.";
  return new Halt("log-recreated", `The ${topic} topic is not the one that was being read. ${wayOut}`);
}

export function checkShape(topic: Topic, expected: TopicShape, found: TopicShape): void {
  if (found.generation !== expected.generation || found.generation === 0) throw logRecreated(topic, found.generation);
  if (found.partitions === expected.partitions) return;
  throw new Halt(
    "partitions-changed",
    `The ${topic} topic has ${found.partitions} partitions, and this installation was made with ${expected.partitions}. ` +
      "To change the count, run `tallyhouse replay --from ARCHIVE` in a new installation.",
  );
}

export function offsetsMissing(topic: Topic, { partition, offset }: Cursor, held: OffsetRange): Halt {
  const place = `partition ${partition} of the ${topic} topic`;
  if (offset > held.nextOffset) {
    return new Halt(
      "log-truncated",
      `The log has lost its end: ${place} stops at offset ${held.nextOffset}, but was read up to ${offset}. ` +
        "Delete the topic, then run `tallyhouse replay`.",
    );
  }
  return new Halt(
    "offsets-deleted",
    `Offsets ${offset}–${held.firstOffset - 1} of ${place} were deleted before they were read. ` +
      "Run `tallyhouse replay` if the archive has them, or `tallyhouse accept-gaps` to go on without them.",
  );
}
