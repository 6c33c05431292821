import { createHash } from "node:crypto";
import { z } from "zod";
import { type Position, positionOf } from "./position.ts";

/**
 * Names the last record that a stage has read, as `POSITION ARRIVAL HASH`, and is stored with the stage's checkpoint. If
 * the log has another record at that position, or none, it has lost records that were read.
 */
export type Witness = string;

export const WITNESS = z.string().regex(/^\d+ -?\d+ [0-9a-f]{8}$/);

export function witnessOf(generation: number, record: { offset: number; arrivedAt: number; value: Buffer }): Witness {
  const hash = createHash("sha256").update(record.value).digest("hex").slice(0, 8);
  return `${positionOf(generation, record.offset)} ${record.arrivedAt} ${hash}`;
}

export const positionOfWitness = (witness: Witness): Position => Number.parseInt(witness, 10);

/**
 * The row of history that keeps a partition halted. Its stamp is the furthest that a stage had read. Once an operator has
 * accepted the loss it is cleared, and its stamp is where the log ended then.
 */
export const truncationKey = (topic: string, partition: number): string => `x-truncated\t${topic}\t${partition}`;
