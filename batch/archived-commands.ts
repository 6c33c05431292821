import { decideCommands, type PlacedCommand } from "../core/decide-commands.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import { type Command, ENTITY_BODIES, type EntityBody } from "../schemas/command.ts";
import { positionOf } from "../schemas/position.ts";
import type { Archive } from "./archive.ts";
import { recordsIn } from "./sql-text.ts";
import { archiveAll, currentShape, type WholeLogPorts } from "./whole-log.ts";
import type { Workspace } from "./workspace.ts";

/** Every well-formed command of an archive, in log order and in pages. */
export async function* archivedCommands(archive: Archive, workspace: Workspace): AsyncIterable<PlacedCommand[]> {
  const files = await archive.files("commands");
  await archive.checkChain(files, 0);
  for (const path of await archive.paths(files)) {
    const rows = await workspace.session((session) =>
      session.all<Command & { pos: number }>(
        `SELECT id, ms AS "time", action, entity, key, body, pos FROM ${recordsIn([path])} WHERE reason IS NULL ORDER BY pos`,
      ),
    );
    yield rows.map(({ pos, ...command }) => ({ command, position: pos }));
  }
}

export async function archivedInstallation(
  archive: Archive,
  workspace: Workspace,
): Promise<EntityBody<"installation"> | undefined> {
  for await (const page of archivedCommands(archive, workspace)) {
    const first = page.find(({ command }) => command.entity === "installation");
    if (first) return ENTITY_BODIES.installation.parse(JSON.parse(first.command.body));
  }
  return undefined;
}

/** Brings back whatever history has lost of the commands, and points their processor at the current log. */
export async function restoreCommands(ports: WholeLogPorts & { history: HistoryStore }): Promise<void> {
  const { archive, history, workspace } = ports;
  const { generation } = await currentShape(ports.log, "commands", ports.partitions);
  await archiveAll(ports, ["commands"]);
  const end = positionOf(generation, await archive.nextOffset(await archive.files("commands"), generation));
  for await (const page of archivedCommands(archive, workspace)) {
    const last = page.at(-1);
    if (last) await decideCommands(history, page, last.position + 1);
  }
  await decideCommands(history, [], end);
}
