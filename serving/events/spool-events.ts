import { unlessOutage } from "../../core/errors.ts";
import { MAX_CLOCK_STEP_MS } from "../../core/limits.ts";
import type { Accepted } from "../../producers/events/parse-event.ts";
import { encodeToken } from "../../schemas/log/token.ts";
import type { ApiPorts } from "../http/api-ports.ts";

/** Sends a request's events, and gives their token. Words that need a time get one that no edge has gone past. */
export async function spoolEvents({ producer, shared, now }: ApiPorts, accepted: Accepted[]): Promise<string> {
  const words = accepted.filter(({ needsOrderedTime }) => needsOrderedTime);
  if (words.length > 0) {
    const arrivedAt = now();
    const agreed = await unlessOutage(shared.advance("word-time", producer.orderedTime(arrivedAt), MAX_CLOCK_STEP_MS));
    const time = producer.orderedTime(arrivedAt, agreed);
    for (const { event } of words) event.time = time;
  }
  return encodeToken(await producer.send(accepted.map(({ event }) => event)));
}
