import { type Command, ENTITY_BODIES, isKnownEntity } from "../schemas/command.ts";
import { COMMANDS_CHECKPOINT_KEY, entityKey } from "../schemas/history-keys.ts";
import { encodeEntity, STAMP_ONLY } from "../schemas/history-values.ts";
import type { Position } from "../schemas/position.ts";
import { readEntity, readMetrics } from "./catalog.ts";
import { Halt } from "./errors.ts";
import { declarationProblem, declaredMetric } from "./metrics.ts";
import type { HistoryStore } from "./ports/history-store.ts";

export interface PlacedCommand {
  command: Command;
  position: Position;
}

/**
 * Decides commands in log order, then moves the checkpoint. Deciding one again, even after later ones, gives the same
 * verdict and changes nothing, so crashes, zombies and replays need no more care than this.
 */
export async function decideCommands(history: HistoryStore, commands: PlacedCommand[], upTo: Position): Promise<void> {
  for (const placed of commands) await decide(history, placed);
  await history.put([{ key: COMMANDS_CHECKPOINT_KEY, stamp: upTo, value: STAMP_ONLY }]);
}

async function decide(history: HistoryStore, { command, position }: PlacedCommand): Promise<void> {
  const { entity, key, action } = command;
  if (action !== "create" || !isKnownEntity(entity)) {
    throw new Halt(
      "unknown-command",
      `The command to ${action} a ${entity} is from a newer Tallyhouse. Upgrade this one.`,
    );
  }
  if (await readEntity(history, entity, key)) return;
  const body: unknown = JSON.parse(command.body);
  if (entity === "metric") {
    const metric = declaredMetric(key, ENTITY_BODIES.metric.parse(body).kind);
    if (declarationProblem(metric, await readMetrics(history, position))) return;
  }
  const value = encodeEntity({ key, createdBy: command.id, createdAt: command.time, body });
  await history.put([{ key: entityKey(entity, key), stamp: position + 1, value }]);
}
