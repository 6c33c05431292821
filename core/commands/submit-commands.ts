import { randomBytes } from "node:crypto";
import type { Command } from "../../schemas/command.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { Outage } from "../errors.ts";
import type { Codec } from "../log/codec.ts";
import type { EventLog } from "../ports/event-log.ts";
import type { HistoryStore } from "../ports/history-store.ts";
import type { Verdicts } from "../ports/verdicts.ts";
import { inGroups, oneAtATime, pause } from "../waiting.ts";
import { readProgress } from "./command-progress.ts";

/** With the largest command on top, still within the megabyte that Kafka takes at once by default. */
const MAX_APPEND_BYTES = 384 * 1024;
/** History is asked this often for a verdict that has not been announced. */
const POLL_MS = 50;
const MAX_VERDICT_WAIT_MS = 10_000;

/** Appends commands, and resolves once they are decided. The verdicts are in the rows that they were meant to change. */
export type Submit = (commands: Command[]) => Promise<void>;

interface LogPorts {
  log: EventLog;
  codec: Codec;
}

export function newCommand(fields: Omit<Command, "id" | "body"> & { id?: string; body: object }): Command {
  return { ...fields, id: fields.id ?? randomBytes(12).toString("base64url"), body: JSON.stringify(fields.body) };
}

/** Gives the offset after the last. */
export async function appendCommands({ log, codec }: LogPorts, commands: Command[]): Promise<number> {
  let [nextOffset, bytes] = [0, 0];
  const records: KeyedRecord[] = [];
  for (const command of commands) {
    const value = await codec.encode("commands", command);
    records.push({ key: command.key, value });
    bytes += value.length;
    if (bytes < MAX_APPEND_BYTES && command !== commands.at(-1)) continue;
    nextOffset = (await log.append("commands", new Map([[0, records.splice(0)]]))).get(0) as number;
    bytes = 0;
  }
  return nextOffset;
}

/** For a server, which leaves the deciding to whichever process has that role. */
export function waitingSubmit(ports: LogPorts & { history: HistoryStore; verdicts: Verdicts }): Submit {
  const readDecided = oneAtATime(async () => {
    await pause(POLL_MS);
    return offsetOf((await readProgress(ports.history))?.checkpoint ?? 0);
  });
  const append = inGroups((commands: Command[]) => appendCommands(ports, commands));
  return async (commands) => {
    let [heard, nextOffset] = [0, Number.POSITIVE_INFINITY];
    let tell: () => void;
    const told = new Promise<void>((resolve) => (tell = resolve));
    const stopListening = ports.verdicts.listen((position) => {
      heard = Math.max(heard, offsetOf(position));
      if (heard >= nextOffset) tell();
    });
    try {
      nextOffset = await append(commands);
      const deadline = performance.now() + MAX_VERDICT_WAIT_MS;
      if (heard < nextOffset) await Promise.race([told, pause(POLL_MS)]);
      while (heard < nextOffset && (await Promise.race([told.then(() => heard), readDecided()])) < nextOffset) {
        if (performance.now() < deadline) continue;
        throw new Outage("undecided", "No processor has decided the request in time. It may still take effect.");
      }
    } finally {
      stopListening();
    }
  };
}
