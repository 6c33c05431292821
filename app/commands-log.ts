import { readEntity, type Stored } from "../core/commands/catalog.ts";
import { appendCommands, newCommand, type Submit } from "../core/commands/submit-commands.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import { CommandProcessor, type CommandProcessorPorts } from "../processors/commands/command-processor.ts";
import type { Entity, EntityBody } from "../schemas/command.ts";
import { offsetOf } from "../schemas/log/position.ts";

/** Decides every command that the log holds now. A server may be deciding them too, with the same verdicts. */
export async function catchUpCommands(ports: CommandProcessorPorts): Promise<void> {
  const end = (await ports.log.ranges("commands"))[0]?.nextOffset ?? 0;
  const processor = new CommandProcessor(ports);
  try {
    while (offsetOf(await processor.step(0)) < end);
    await processor.settle();
  } finally {
    await processor.close();
  }
}

/** For the command line, which cannot count on a server. */
export function decidingSubmit(ports: CommandProcessorPorts): Submit {
  return async (commands) => {
    await appendCommands(ports, commands);
    await catchUpCommands(ports);
  };
}

/** Asks for a key, and gives whatever holds it afterwards: nothing if the command was refused on other grounds. */
export async function claim<E extends Entity>(
  { submit, history, now }: { submit: Submit; history: HistoryStore; now: () => number },
  entity: E,
  key: string,
  body: EntityBody<E>,
): Promise<Stored<E> | undefined> {
  await submit([newCommand({ time: now(), action: "create", entity, key, body })]);
  return readEntity(history, entity, key);
}
