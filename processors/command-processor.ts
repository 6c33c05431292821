import { FIRST_PROGRESS, readProgress } from "../core/command-progress.ts";
import { type DecidingStores, decideCommands } from "../core/decide-commands.ts";
import { checkShape, offsetsMissing } from "../core/log-halts.ts";
import type { LogReader } from "../core/ports/event-log.ts";
import type { Logger } from "../core/ports/logger.ts";
import type { PlacedCommand } from "../schemas/command.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../schemas/position.ts";

export interface CommandProcessorPorts extends DecidingStores {
  logger: Logger;
}

/** Follows the commands log, which has one partition, into history. */
export class CommandProcessor {
  private readonly ports: CommandProcessorPorts;
  private readonly reader: LogReader;

  constructor(ports: CommandProcessorPorts) {
    this.ports = ports;
    this.reader = ports.log.openReader("commands");
  }

  /** Fetches once, decides what came, and gives the new checkpoint. A wiped history starts over from the first command. */
  async step(waitMs: number): Promise<Position> {
    const { history, codec, logger } = this.ports;
    const progress = (await readProgress(history)) ?? FIRST_PROGRESS;
    const from = progress.checkpoint;
    const generation = generationOf(from);
    const cursor = { partition: 0, offset: offsetOf(from) };
    const { shape, slices } = await this.reader.read([cursor], waitMs);
    checkShape("commands", { generation, partitions: 1 }, shape);
    const [slice] = slices;
    if (slice?.kind === "out-of-range") throw offsetsMissing("commands", cursor, slice.held);
    if (!slice || slice.nextOffset === cursor.offset) return from;

    const commands: PlacedCommand[] = [];
    for (const decoded of await codec.decodeCommands(slice.records)) {
      const { offset } = decoded;
      if (decoded.kind === "record")
        commands.push({ command: decoded.record, position: positionOf(generation, offset) });
      else logger.warn({ topic: "commands", offset, reason: decoded.reason }, "dead letter");
    }
    const to = positionOf(generation, slice.nextOffset);
    await decideCommands(this.ports, progress, commands, to);
    return to;
  }

  close(): Promise<void> {
    return this.reader.close();
  }
}
