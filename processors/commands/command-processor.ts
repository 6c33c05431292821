import { FIRST_PROGRESS, readProgress } from "../../core/commands/command-progress.ts";
import { type DecidingStores, decideCommands } from "../../core/commands/decide-commands.ts";
import { checkShape } from "../../core/log/log-halts.ts";
import { witnessAfter } from "../../core/log/truncation.ts";
import type { LogReader, RecordsSlice, Slice } from "../../core/ports/event-log.ts";
import type { Logger } from "../../core/ports/logger.ts";
import type { PlacedCommand } from "../../schemas/command.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import { LogWatch } from "../log-watch.ts";

export interface CommandProcessorPorts extends DecidingStores {
  logger: Logger;
  now: () => number;
}

/** Follows the commands log, which has one partition, into history. */
export class CommandProcessor {
  private readonly ports: CommandProcessorPorts;
  private readonly reader: LogReader;
  private readonly watch: LogWatch;

  constructor(ports: CommandProcessorPorts) {
    this.ports = ports;
    this.reader = ports.log.openReader("commands");
    this.watch = new LogWatch(ports, "commands");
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
    const reached = { position: from, witness: progress.witness };
    const slice = await this.watch.admit<RecordsSlice>(slices[0] as Slice, reached);
    if (slice.nextOffset === cursor.offset) {
      const witness = await this.watch.missingWitness(0, reached);
      if (witness) await decideCommands(this.ports, progress, [], { position: from, witness });
      return from;
    }

    const commands: PlacedCommand[] = [];
    for (const decoded of await codec.decodeCommands(slice.records)) {
      const { offset } = decoded;
      if (decoded.kind === "record")
        commands.push({ command: decoded.record, position: positionOf(generation, offset) });
      else logger.warn({ topic: "commands", offset, reason: decoded.reason }, "dead letter");
    }
    const to = positionOf(generation, slice.nextOffset);
    const witness = witnessAfter(generation, slice.records, progress.witness);
    await decideCommands(this.ports, progress, commands, { position: to, witness });
    return to;
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.watch.close()]);
  }
}
