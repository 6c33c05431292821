import { z } from "zod";
import { MAX_PARTITIONS } from "./partitioner.ts";

/** Names a write before it has an offset: its producer, and its last sequence in each partition that it touches. */
export interface WriteToken {
  producer: string;
  sequences: Map<number, number>;
}

const VERSION = 1;
const TOKEN = z.tuple([
  z.literal(VERSION),
  z.string().regex(/^[\w-]{1,64}$/),
  z.array(z.tuple([z.int().nonnegative(), z.int().nonnegative()])).max(MAX_PARTITIONS),
]);

export function encodeToken({ producer, sequences }: WriteToken): string {
  return Buffer.from(JSON.stringify([VERSION, producer, [...sequences]])).toString("base64url");
}

export function decodeToken(text: string): WriteToken | undefined {
  try {
    const [, producer, sequences] = TOKEN.parse(JSON.parse(Buffer.from(text, "base64url").toString()));
    return { producer, sequences: new Map(sequences) };
  } catch {
    return undefined;
  }
}

/** For a command, which has taken effect by the time it is answered, so that no read needs to wait for it. */
export const DECIDED_TOKEN = encodeToken({ producer: "-", sequences: new Map() });
