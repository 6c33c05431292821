import { generationOf, offsetOf, type Position } from "../../schemas/log/position.ts";
import { chunks } from "../collections.ts";
import { changesWhatEdgesKeep } from "../commands/command-progress.ts";
import type { Codec } from "../log/codec.ts";
import { withReader } from "../log/read-log.ts";
import type { EventLog } from "../ports/event-log.ts";
import { pause } from "../waiting.ts";

/** Beyond this, reading them would cost an edge more than finding its links again. */
const MAX_COMMANDS = 100_000;
const COMMANDS_PER_TURN = 200;

/** The keys of the links that were edited or deleted between two positions. Undefined if the log cannot say. */
export async function readEditedKeys(
  { log, codec }: { log: EventLog; codec: Codec },
  from: Position,
  to: Position,
): Promise<Set<string> | undefined> {
  if (generationOf(from) !== generationOf(to) || to - from > MAX_COMMANDS) return undefined;
  return withReader(log, "commands", async (reader) => {
    const keys = new Set<string>();
    for (let offset = offsetOf(from); offset < offsetOf(to); ) {
      const { shape, slices } = await reader.read([{ partition: 0, offset }], 0);
      const [slice] = slices;
      if (shape.generation !== generationOf(to) || slice?.kind !== "records" || slice.nextOffset === offset) return;
      for (const records of chunks(slice.records, COMMANDS_PER_TURN)) {
        for (const decoded of await codec.decodeCommands(records)) {
          if (decoded.kind === "record" && changesWhatEdgesKeep(decoded.record)) keys.add(decoded.record.key);
        }
        await pause(0);
      }
      offset = slice.nextOffset;
    }
    return keys;
  });
}
