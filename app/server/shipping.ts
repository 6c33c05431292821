import { nextEvent, pause } from "../../core/waiting.ts";
import type { Producer } from "../../producers/spool/producer.ts";
import type { Shipper } from "../../producers/spool/shipper.ts";

/** This process's own writes wake the shipper at once. What a dead process left is looked for this often. */
const SPOOL_POLL_MS = 250;
/** Between small shipments. Each costs every later stage a round trip, however few its events. */
const LINGER_MS = 25;
/** At a stop, the spool gets this long to empty. What is left is shipped by the folder's next process. */
export const LAST_SHIPMENT_MS = 2000;

/** One turn of a process's shipping. */
export async function shipOrWait(
  shipper: Pick<Shipper, "step" | "hasFullShipment">,
  producer: Producer,
): Promise<void> {
  if (!(await shipper.step())) await nextEvent(producer, "spooled", SPOOL_POLL_MS);
  else if (!shipper.hasFullShipment) await pause(LINGER_MS);
}
