import { createHash } from "node:crypto";
import { bareName, type WorkspaceId, workspaceOf } from "../../schemas/access/workspace-names.ts";
import type { EntityBody } from "../../schemas/command.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Delivery, Message } from "../../schemas/webhooks/webhook-values.ts";
import type { Stored } from "../commands/catalog.ts";

export interface Webhook extends EntityBody<"webhook"> {
  /** Its id with its workspace's prefix. */
  key: string;
  id: string;
  workspace: WorkspaceId;
  createdAt: number;
  /** It is told of the commands from here on. */
  since: Position;
}

export function webhookOf({ key, body, createdAt, stamp }: Stored<"webhook">): Webhook {
  return { ...body, key, id: bareName(key), workspace: workspaceOf(key), createdAt, since: stamp };
}

export const readsActivity = ({ events }: Webhook): boolean =>
  events.includes("link.clicked") || events.includes("count.reached");

/** Its id follows from what happened, and not from when that was read, so a repeat has the same. */
export function newDelivery({ key }: Webhook, event: string, message: Message): Delivery {
  const id = `msg_${createHash("sha256").update(`${key}\n${message.type}\n${event}`).digest("hex").slice(0, 32)}`;
  return { id, message, attempts: 0, error: null };
}
