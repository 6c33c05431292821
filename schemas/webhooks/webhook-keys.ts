import { prefixOf, storedName, type WorkspaceId } from "../access/workspace-names.ts";
import { entityKey, entityRows, hex, type KeyRange } from "../history-keys.ts";
import type { Position } from "../log/position.ts";

/** History's rows for webhooks. `webhook` is a stored id, so each row that is a workspace's has its prefix. */

/** Most of these rows are not functions of the log, so they have no position to be stamped with. The last write stands. */
export const UNSTAMPED = 1;

/** Exists once a workspace has had a webhook. Only then are its links' changes recorded. */
export const watchedKey = (workspace: WorkspaceId): string => entityKey("watched", storedName(workspace, ""));

export const CHANGE_ENTITY = "change";
const changesAt = (position: Position): string => `x${CHANGE_ENTITY}\t${hex(position, 14)}`;
/** What a command did, until webhooks have been told. */
export const changeKey = (position: Position, workspace: WorkspaceId): string =>
  `${changesAt(position)}\t${prefixOf(workspace)}`;
export const changeRows = (from: Position, to: Position): KeyRange => ({ from: changesAt(from), to: changesAt(to) });

/** A partition of the activity log, or the commands. */
export type Source = number | "commands";
/** How far a source has been put into outboxes. */
export const toldKey = (source: Source): string => `x-told-${source}`;
/** When events were last found to be lost to webhooks. */
export const GAP_KEY = "x-untold";

/** Exists if this `count.reached` was put into the outbox. */
export const reachedKey = (webhook: string, delivery: string): string =>
  `${entityKey("reached", webhook)}\t${delivery}`;

/** A webhook's latest attempts. */
export const attemptsKey = (webhook: string): string => entityKey("attempts", webhook);

/** Deliveries wait in the order in which they are due, and lie in `failed` in that in which they were given up. */
export type Tray = "waiting" | "failed";
const trayOf = (webhook: string, tray: Tray | "dropped"): string => `${entityKey("outbox", webhook)}\t${tray}\t`;

/** `serial` makes the key one that was never used, since HBase hides a row that is written where one was removed. */
export const deliveryKey = (webhook: string, tray: Tray, time: number, serial: string): string =>
  `${trayOf(webhook, tray)}${hex(time, 12)}${serial}`;
export const timeOfDeliveryKey = (key: string): number => Number.parseInt(key.split("\t")[3]?.slice(0, 12) ?? "", 16);

/** From just after a key's last part, or from a time. */
export function trayRows(webhook: string, tray: Tray | "dropped", after: string | number = ""): KeyRange {
  const start = trayOf(webhook, tray);
  return { from: `${start}${typeof after === "number" ? hex(after, 12) : after}\0`, to: `${start}g` };
}

/** How many deliveries one process has had no room for. */
export const droppedKey = (webhook: string, writer: string): string => `${trayOf(webhook, "dropped")}${writer}`;

/** All but its attempts. */
export function rowsOfWebhook(webhook: string): KeyRange[] {
  return ["outbox", "reached"]
    .map((entity) => entityKey(entity, webhook))
    .map((start) => ({ from: `${start}\t`, to: `${start}\n` }));
}

export function deliveryRowsOf(workspace: WorkspaceId): KeyRange {
  return entityRows("outbox", workspace);
}

export const isDeliveryKey = (key: string): boolean => key.split("\t")[2] !== "dropped";
