import { hash } from "node:crypto";
import { bareName, beside, prefixOf, storedName, type WorkspaceId, withLead } from "./access/workspace-names.ts";
import { subjectOfRow } from "./counts/rows.ts";
import { hashKey } from "./log/partitioner.ts";
import type { Position } from "./log/position.ts";

/** Keys from `from` up to, and without, `to`. */
export interface KeyRange {
  from: string;
  to: string;
}

export const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
const SALT_LENGTH = 4;
const salt = (text: string): string => hex(hashKey(text) >>> 15, SALT_LENGTH);
const PREFIX_LENGTH = 2 + SALT_LENGTH;

/** Source partition first, so that one scan covers a partition; then a salt, so that rising ids spread over regions. */
export function rowKey(partition: number, row: string): string {
  return `${hex(partition, 2)}${salt(subjectOfRow(row))}${row}`;
}

export function rowOfKey(key: string): string {
  return key.slice(PREFIX_LENGTH);
}

export function partitionRows(partition: number): KeyRange {
  return { from: `${hex(partition, 2)}0`, to: `${hex(partition, 2)}g` };
}

export function subjectRows(partition: number, subject: string): KeyRange {
  const from = rowKey(partition, `${subject}\t`);
  return { from, to: `${from.slice(0, -1)}\n` };
}

/** Has no content but its stamp, because every read of history asks for it. */
export const floorKey = (partition: number): string => `${hex(partition, 2)}-floor`;
/** The floor again, with the producer marks that a processor needs to start from there. */
export const restartKey = (partition: number): string => `${hex(partition, 2)}-restart`;
export const boardKey = (partition: number, board: string): string => `${hex(partition, 2)}-top\t${board}`;

export const boardOfKey = (key: string): string => key.slice(key.indexOf("\t") + 1);

export function allBoardRows(partition: number): KeyRange {
  const from = boardKey(partition, "");
  return { from, to: `${from.slice(0, -1)}\n` };
}

export function boardRows(partition: number, kind: string): KeyRange {
  return { from: boardKey(partition, `${kind}\t`), to: boardKey(partition, `${kind}\n`) };
}

export const COMMANDS_CHECKPOINT_KEY = "x-checkpoint";
/** A prefix comes before the salt, so that each workspace's rows of an entity are one range. */
export const entityKey = (entity: string, key: string): string => `x${entity}\t${withLead(salt(key), key)}`;

export const entityOfKey = (key: string): string => key.slice(1, key.indexOf("\t"));

export function nameInEntityKey(key: string): string {
  const salted = key.split("\t")[1] ?? "";
  return beside(salted, bareName(salted).slice(SALT_LENGTH));
}

/** Of all workspaces, unless one is given. */
export function entityRows(entity: string, workspace?: WorkspaceId): KeyRange {
  if (workspace === undefined) return { from: `x${entity}\t`, to: `x${entity}\n` };
  const start = `x${entity}\t${prefixOf(workspace)}`;
  return { from: `${start}0`, to: `${start}g` };
}

export const ALL_ROWS: KeyRange = { from: "0", to: "y" };

export const linkKey = (key: string): string => entityKey("link", key);
/** The first request for links that had this id. */
export const linkRequestKey = (id: string): string => entityKey("request", id);
/** The tombstone of a link whose key has gone to another. */
export const replacedLinkKey = (claim: string): string => entityKey("replaced", claim);

/** An owner's links, newest first. A row's name ends in its place, which is also the cursor for paging. */
export const ownerPlace = (created: Position): string => hex(Number.MAX_SAFE_INTEGER - created, 14);
/** Sorts after every place. */
export const ALL_PLACES = "g";
export const ownerKey = (owner: string, place: string): string => `${entityKey("owner", owner)}\t${place}`;
export const lastPart = (key: string): string => key.slice(key.lastIndexOf("\t") + 1);

export function ownerRows(owner: string, afterPlace = ""): KeyRange {
  return { from: `${ownerKey(owner, afterPlace)}\0`, to: ownerKey(owner, ALL_PLACES) };
}

/** An owner's links to one target, newest first. */
export const targetKey = (owner: string, target: string, place: string): string =>
  `${entityKey("target", owner)}\t${hash("sha256", target).slice(0, 24)}\t${place}`;

export function targetRows(owner: string, target: string): KeyRange {
  return { from: targetKey(owner, target, ""), to: targetKey(owner, target, ALL_PLACES) };
}

/** How far an owner's links are known to have those rows, which version 0.1 did not write. */
export const targetsIndexedKey = (owner: string): string => entityKey("targeted", owner);

/** Exists if the command of this id was given a visit. */
export const admissionKey = (workspace: WorkspaceId, id: string): string =>
  entityKey("visit", storedName(workspace, id));

/** Links by the time at which they expire. */
export const expiryKey = (time: number, key: string): string => `xexpiry\t${hex(time, 12)}\t${key}`;
export const timeOfExpiryKey = (key: string): number => Number.parseInt(key.split("\t")[1] ?? "", 16);
/** Its stamp is a time, and not a position: every link that expired before it has been removed. */
export const SWEPT_KEY = "x-swept";
/** Its stamp is a time too: one that is known to have passed, whatever a clock says. */
export const PASSED_KEY = "x-passed";
