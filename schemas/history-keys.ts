import { hashKey } from "./partitioner.ts";
import { subjectOfRow } from "./rows.ts";

/** Keys from `from` up to, and without, `to`. */
export interface KeyRange {
  from: string;
  to: string;
}

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
const salt = (text: string): string => hex(hashKey(text) >>> 15, 4);
const PREFIX_LENGTH = 6;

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

/** Has no content but its stamp, because every read of history asks for it. */
export const floorKey = (partition: number): string => `${hex(partition, 2)}-floor`;
/** The floor again, with the producer marks that a processor needs to start from there. */
export const restartKey = (partition: number): string => `${hex(partition, 2)}-restart`;

export const COMMANDS_CHECKPOINT_KEY = "x-checkpoint";
export const entityKey = (entity: string, key: string): string => `x${entity}\t${salt(key)}${key}`;

export function entityRows(entity: string): KeyRange {
  return { from: `x${entity}\t`, to: `x${entity}\n` };
}
