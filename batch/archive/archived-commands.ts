import { FIRST_PROGRESS, readProgress } from "../../core/commands/command-progress.ts";
import { type DecidingStores, decideCommands } from "../../core/commands/decide-commands.ts";
import { type Command, ENTITY_BODIES, type EntityBody, type PlacedCommand } from "../../schemas/command.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import type { Engine } from "../sql/engine.ts";
import { commandsIn } from "../sql/sql-text.ts";
import { type Archive, filesFrom } from "./archive.ts";
import { proveCommands } from "./prove-files.ts";
import { archiveAll, currentShape, type WholeLogPorts } from "./whole-log.ts";

/** The well-formed commands of an archive, in log order and in pages. */
export async function forEachCommandPage(
  archive: Archive,
  engine: Engine,
  { from = 0, to = Number.MAX_SAFE_INTEGER }: { from?: Position; to?: Position },
  take: (page: PlacedCommand[]) => Promise<void>,
): Promise<void> {
  const files = await archive.files("commands");
  await archive.checkChain(files, from);
  for await (const { paths } of archive.batches(filesFrom(files, from))) {
    const sql = `SELECT id, ms AS "time", action, entity, key, body, pos FROM ${commandsIn(paths)} WHERE reason IS NULL AND pos >= ${from} AND pos < ${to}`;
    await engine.session(async (session) => {
      // The files are in log order, and DuckDB keeps the order of a plain scan.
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
  for await (const { paths } of archive.batches(await archive.files("commands"))) {
    const sql = `SELECT body FROM ${commandsIn(paths)} WHERE entity = 'installation' ORDER BY pos LIMIT 1`;
    const [first] = await engine.session((session) => session.all<{ body: string }>(sql));
    if (first) return ENTITY_BODIES.installation.parse(JSON.parse(first.body));
  }
  return undefined;
}

/** Once they are archived and proved, brings back whatever history has lost of the commands, and points their processor at the current log. */
export async function restoreCommands(ports: WholeLogPorts & DecidingStores): Promise<void> {
  const { archive, engine } = ports;
  const { generation } = await currentShape(ports.log, "commands", ports.partitions);
  const { nextOffset, witness } = await archive.end(await archive.files("commands"), generation);
  let progress = FIRST_PROGRESS;
  await forEachCommandPage(archive, engine, {}, async (page) => {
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
  if (generationOf(checkpoint) !== generation || offsetOf(checkpoint) >= firstOffset) return;
  await archiveAll(ports, ["commands"]);
  await proveCommands(ports);
  await restoreCommands(ports);
}
