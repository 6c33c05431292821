import { EventEmitter } from "node:events";
import type { Spool } from "../../core/ports/spool.ts";
import { nextEvent, pause } from "../../core/waiting.ts";
import type { Shipper } from "../../producers/spool/shipper.ts";

/** An append wakes the shipper at once. What it was not told of, or another shipper has let go, is looked for this often. */
const SPOOL_POLL_MS = 250;
/** Between small shipments. Each costs every later stage a round trip, however few its events. */
const LINGER_MS = 25;
/** At a stop, the spool gets this long to empty. What is left is shipped by the folder's next process. */
export const LAST_SHIPMENT_MS = 2000;

type Stepper = Pick<Shipper, "step" | "hasFullShipment">;

/** One turn of a process's shipping. */
export async function shipOrWait(shipper: Stepper, spool: Spool): Promise<void> {
  if (!(await shipper.step()) && !(await shipOrSleep(shipper, spool))) return;
  if (!shipper.hasFullShipment) await pause(LINGER_MS);
}

/** It watches only while there is nothing to do, since a busy edge would wake it at each of its turns. */
async function shipOrSleep(shipper: Stepper, spool: Spool): Promise<boolean> {
  const appends = new EventEmitter();
  const woken = nextEvent(appends, "append", SPOOL_POLL_MS);
  const stopWatching = spool.watch(() => appends.emit("append"));
  try {
    if (await shipper.step()) return true;
    await woken;
    // Another shipper may hold the spool, and each of its appends would wake this one again.
    if (spool.isClaimed()) await pause(LINGER_MS);
    return false;
  } finally {
    stopWatching();
    appends.emit("append");
  }
}
