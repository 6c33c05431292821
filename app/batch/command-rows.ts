import { join } from "node:path";
import { type CheckedCommands, checkCommands } from "../../batch/audit/check-commands.ts";
import { Findings } from "../../batch/publish/findings.ts";
import { appendCommands, newCommand } from "../../core/commands/submit-commands.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { LmdbFile } from "../../infra/embedded/lmdb-file.ts";
import { LmdbHistory } from "../../infra/embedded/lmdb-history.ts";
import { type Command, ENTITY_BODIES } from "../../schemas/command.ts";
import { entityOfKey, nameInEntityKey } from "../../schemas/history-keys.ts";
import { decodeEntity } from "../../schemas/history-values.ts";
import type { Foundation } from "../installation.ts";

/** The rows of history that commands have made: links, API keys, metrics, workspaces and domains. */

export function verifyCommandRows(
  foundation: Foundation,
  then: (checked: CheckedCommands) => Promise<void> = async () => {},
): Promise<Findings> {
  return foundation.engine.session(async ({ folder }) => {
    const file = new LmdbFile(join(folder, "history.mdb"));
    const findings = new Findings();
    try {
      for await (const checked of checkCommands(foundation, new LmdbHistory(file))) {
        await findings.add(checked);
        if (checked.differences.length > 0) await then(checked);
      }
      return findings;
    } finally {
      await file.close();
    }
  });
}

export function repairCommandRows(foundation: Foundation): Promise<Findings> {
  const { history, linkCache, now } = foundation;
  return verifyCommandRows(foundation, async ({ repairs, ghosts }) => {
    await history.put(repairs);
    await history.remove(ghosts);
    const links = [...repairs, ...ghosts].flatMap(({ key }) =>
      entityOfKey(key) === "link" ? nameInEntityKey(key) : [],
    );
    await linkCache.forget(links);
    const time = now();
    await appendCommands(foundation, [
      ...links.map((key) => newCommand({ time, action: "delete", entity: "link", key, body: { claim: "" } })),
      ...repairs.flatMap((row) => reminderOf(row, time)),
    ]);
  });
}

/** Edges keep what they have read until a command names it. These, like the deletions above, are refused and do only that. */
function reminderOf({ key, value }: HistoryRow, time: number): Command[] {
  const entity = entityOfKey(key);
  if (!(entity in ENTITY_BODIES)) return [];
  const record = decodeEntity(value);
  const body = record.body as { workspace?: string };
  return entity === "domain"
    ? [newCommand({ time, action: "update", entity, key: record.key, body: { workspace: body.workspace } })]
    : [newCommand({ time, action: "create", entity, key: record.key, body })];
}
