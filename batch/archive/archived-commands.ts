import { FIRST_PROGRESS, readProgress } from "../../core/commands/command-progress.ts";
import { type DecidingStores, decideCommands } from "../../core/commands/decide-commands.ts";
import { appendCommands } from "../../core/commands/submit-commands.ts";
import { type Command, ENTITY_BODIES, type EntityBody, type PlacedCommand, verbOf } from "../../schemas/command.ts";
import { generationOf, offsetOf, positionOf } from "../../schemas/log/position.ts";
import type { Engine } from "../sql/engine.ts";
import { commandsIn } from "../sql/sql-text.ts";
import type { Archive } from "./archive.ts";
import { proveCommands } from "./prove-files.ts";
import { archiveAll, currentShape, type WholeLogPorts } from "./whole-log.ts";

/** Every well-formed command of an archive, in log order and in pages. */
async function forEachCommandPage(
  archive: Archive,
  engine: Engine,
  take: (page: PlacedCommand[]) => Promise<void>,
): Promise<void> {
  const files = await archive.files("commands");
  await archive.checkChain(files, 0);
  for (const file of files) {
    const paths = await archive.paths([file]);
    const sql = `SELECT id, ms AS "time", action, entity, key, body, pos FROM ${commandsIn(paths)} WHERE reason IS NULL`;
    await engine.session(async (session) => {
      // A file is in log order, and DuckDB keeps the order of a plain scan.
      for await (const rows of session.pages<Command & { pos: number }>(sql)) {
        await take(rows.map(({ pos, ...command }) => ({ command, position: pos })));
      }
    });
  }
}

export async function archivedInstallation(
  archive: Archive,
  engine: Engine,
): Promise<EntityBody<"installation"> | undefined> {
  const paths = await archive.paths(await archive.files("commands"));
  if (paths.length === 0) return undefined;
  const sql = `SELECT body FROM ${commandsIn(paths)} WHERE entity = 'installation' ORDER BY pos LIMIT 1`;
  const [first] = await engine.session((session) => session.all<{ body: string }>(sql));
  return first && ENTITY_BODIES.installation.parse(JSON.parse(first.body));
}

/** Commands that come twice end as they did the first time. The installation's own settings stay as they are. */
export function importCommands(ports: WholeLogPorts, source: Archive): Promise<void> {
  return forEachCommandPage(source, ports.engine, async (page) => {
    const commands = page.map(({ command }) => command).filter(({ entity }) => entity !== "installation");
    await appendCommands(ports, commands.map(withoutResets));
  });
}

/** A claim's resets are among the imported events already, at their place between the old clicks and the new. */
function withoutResets(command: Command): Command {
  if (command.entity !== "link" || verbOf(command) !== "create") return command;
  return { ...command, body: JSON.stringify({ ...JSON.parse(command.body), resets: [] }) };
}

/** Brings back whatever history has lost of the commands, and points their processor at the current log. */
export async function restoreCommands(ports: WholeLogPorts & DecidingStores): Promise<void> {
  const { archive, engine } = ports;
  const { generation } = await currentShape(ports.log, "commands", ports.partitions);
  await archiveAll(ports, ["commands"]);
  await proveCommands(ports);
  const { nextOffset, witness } = await archive.end(await archive.files("commands"), generation);
  let progress = FIRST_PROGRESS;
  await forEachCommandPage(archive, engine, async (page) => {
    progress = await decideCommands(ports, progress, page, { position: (page.at(-1) as PlacedCommand).position + 1 });
  });
  await decideCommands(ports, progress, [], { position: positionOf(generation, nextOffset), witness });
}

/** The deletion of a workspace trims the log of commands. A history that is behind the log's start needs the archive. */
export async function restoreTrimmedCommands(ports: WholeLogPorts & DecidingStores): Promise<void> {
  const firstOffset = (await ports.log.ranges("commands"))[0]?.firstOffset ?? 0;
  if (firstOffset === 0) return;
  const { checkpoint } = (await readProgress(ports.history)) ?? FIRST_PROGRESS;
  const { generation } = await currentShape(ports.log, "commands", ports.partitions);
  if (generationOf(checkpoint) === generation && offsetOf(checkpoint) < firstOffset) await restoreCommands(ports);
}
