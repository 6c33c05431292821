import { randomBytes, randomUUID } from "node:crypto";
import { hashApiKey, readEntity, type Stored } from "../core/catalog.ts";
import { CommandProcessor, type CommandProcessorPorts } from "../processors/command-processor.ts";
import type { Entity, EntityBody } from "../schemas/command.ts";
import { offsetOf } from "../schemas/position.ts";

type Ports = CommandProcessorPorts & { now: () => number };

/** Decides every command that the log holds now. A server may be deciding them too, with the same verdicts. */
export async function catchUpCommands(ports: CommandProcessorPorts): Promise<void> {
  const end = (await ports.log.ranges("commands"))[0]?.nextOffset ?? 0;
  const processor = new CommandProcessor(ports);
  try {
    while (offsetOf(await processor.step(0)) < end);
  } finally {
    await processor.close();
  }
}

/** Asks for a key, and gives whatever holds it afterwards: nothing if the command was refused on other grounds. */
export async function claim<E extends Entity>(
  ports: Ports,
  entity: E,
  key: string,
  body: EntityBody<E>,
): Promise<Stored<E> | undefined> {
  const command = { id: randomUUID(), time: ports.now(), action: "create", entity, key, body: JSON.stringify(body) };
  await ports.log.append("commands", new Map([[0, [{ key, value: await ports.codec.encode("commands", command) }]]]));
  await catchUpCommands(ports);
  return readEntity(ports.history, entity, key);
}

/** Only the key's hash is stored, so this is the one chance to see it. */
export async function createApiKey(ports: Ports, body: EntityBody<"api-key">): Promise<string> {
  const key = `th_${randomBytes(24).toString("base64url")}`;
  await claim(ports, "api-key", hashApiKey(key), body);
  return key;
}
