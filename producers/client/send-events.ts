import { invalidArgument } from "./api-error.ts";
import { toJson } from "./encoding.ts";
import { notBefore } from "./not-before.ts";
import { foreignAnswer } from "./read-answer.ts";
import type { Transport } from "./transport.ts";
import type { CallOptions, TrackedEvent } from "./types.ts";
import type { Answer } from "./wire.ts";

export type Sent = Answer<"sendEvents">;

/** The server takes these for a field that was left out. */
const isAbsent = (value: unknown): boolean => value === undefined || value === null || value === "";

/** Of all the clients in this program. */
let lastTime = 0;

function nextTime(): Date {
  lastTime = notBefore([lastTime], Date.now());
  return new Date(lastTime);
}

/** The event as JSON. Its id makes a resend a duplicate, and its time keeps it in its day however late it arrives. */
export function stamped(event: TrackedEvent): string {
  if (typeof event !== "object" || event === null) throw invalidArgument("An event must be an object.");
  const id = isAbsent(event.id) ? crypto.randomUUID() : event.id;
  return toJson({ ...event, id, time: isAbsent(event.time) ? nextTime() : event.time });
}

export async function sendStamped(transport: Transport, events: string[], options: CallOptions = {}): Promise<Sent> {
  const json = `[${events.join(",")}]`;
  const sent = await transport.call<Sent>({ ...options, method: "POST", target: "/events", json });
  // Another service's success must not pass for a delivery.
  if (!Array.isArray(sent.rejected) || sent.accepted + sent.rejected.length !== events.length) throw foreignAnswer();
  return sent;
}
