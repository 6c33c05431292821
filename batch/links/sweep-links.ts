import { newCommand, type Submit } from "../../core/commands/submit-commands.ts";
import { HOUR_MS } from "../../core/limits.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { readRow } from "../../core/read-rows.ts";
import { expiryKey, SWEPT_KEY, timeOfExpiryKey } from "../../schemas/history-keys.ts";
import { decodePointer, STAMP_ONLY } from "../../schemas/history-values.ts";
import { PassedTime } from "./passed-time.ts";

/** The last hour of the index is read again, for links that were decided only after their time was up. */
const LOOK_BACK_MS = HOUR_MS;
const LINKS_PER_STEP = 500;

interface Ports {
  history: HistoryStore;
  submit: Submit;
  now: () => number;
}

/** A step that sweeps as far as time is known to have passed. A link stops on time without it, so it may well be late. */
export function linkSweeper(ports: Ports, signal?: AbortSignal): () => Promise<number> {
  const passed = new PassedTime(ports);
  return async () => {
    const time = await passed.read();
    return sweepLinks({ ...ports, now: () => time }, signal);
  };
}

/** Asks for the removal of the links that have expired between the last sweep and `now`, and gives their number. */
export async function sweepLinks({ history, submit, now }: Ports, signal?: AbortSignal): Promise<number> {
  const time = now();
  const noted = (await readRow(history, SWEPT_KEY))?.stamp ?? 0;
  // A mark that no sweep up to this time could have left was made by a clock that was ahead, and vouches for nothing.
  const swept = noted > time - LOOK_BACK_MS ? 0 : noted;
  let count = 0;
  for await (const page of history.scan({ from: expiryKey(swept, ""), to: expiryKey(time + 1, "") }, LINKS_PER_STEP)) {
    if (signal?.aborted) break;
    const commands = page
      .flatMap(({ value }) => decodePointer(value) ?? [])
      .map(({ key, claim }) => newCommand({ time, action: "expire", entity: "link", key, body: { claim } }));
    if (commands.length > 0) await submit(commands);
    count += commands.length;
    const reached = Math.min(timeOfExpiryKey(page.at(-1)?.key ?? "") + 1, time - LOOK_BACK_MS);
    // A full page may have ended among links of one millisecond.
    const stamp = page.length < LINKS_PER_STEP ? reached : reached - 1;
    if (stamp > noted) await history.put([{ key: SWEPT_KEY, stamp, value: STAMP_ONLY }]);
  }
  return count;
}
