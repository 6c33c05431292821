import type { HistoryStore } from "../../../core/ports/history-store.ts";
import { placedIn, rowOf } from "../../../core/webhooks/outbox.ts";
import { userSubject } from "../../../schemas/feeds/post.ts";
import type { Properties } from "../../../schemas/properties.ts";
import { deliveryRowsOf, isDeliveryKey } from "../../../schemas/webhooks/webhook-keys.ts";
import { type Person, withoutTelling } from "./scrub.ts";

/** Does to the deliveries that webhooks have yet to get what the erasure has done to their events. */
export async function scrubOutboxes(
  { history }: { history: HistoryStore },
  { workspace, actor }: Person,
): Promise<void> {
  for await (const page of history.scan(deliveryRowsOf(workspace))) {
    const deliveries = page.filter(({ key }) => isDeliveryKey(key)).map(placedIn);
    await history.remove(deliveries.filter(({ message }) => message.data.subject === userSubject(actor)).map(rowOf));
    await history.put(
      deliveries.flatMap(({ message, ...delivery }) => {
        const held = (message.data.properties ?? null) as Properties | null;
        const properties = withoutTelling(held, actor);
        const data = { ...message.data, properties: properties ?? {} };
        return properties === held ? [] : rowOf({ ...delivery, message: { ...message, data } });
      }),
    );
  }
}
