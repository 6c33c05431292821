import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { FOOTER_KEYS } from "../../schemas/archive-layout.ts";

/** A Parquet file carries its own checksum, so that the two are written, replaced and copied in one step. */

const DIGITS = 64;
const BLANK = "0".repeat(DIGITS);
/** For a COPY's `KV_METADATA`. The file must then be sealed. */
export const CHECKSUM_METADATA = `"${FOOTER_KEYS.checksum}": '${BLANK}'`;

/** The key-value metadata is within this much of a file's end. */
const TAIL_BYTES = 1024;
/** In Thrift a value follows its key after a byte for its type and one for its length. */
const BEFORE_VALUE = Buffer.concat([Buffer.from(FOOTER_KEYS.checksum), Buffer.of(0x18, DIGITS)]);
const READ_BYTES = 1024 * 1024;

/** A file that was written with no checksum has only its hash to go by. */
export type Inspected = { kind: "sound" } | { kind: "damaged" } | { kind: "unsealed"; sha256: string };

export function seal(path: string): Promise<void> {
  return withFile(path, "r+", async (file) => {
    const { at, sha256 } = await measure(file);
    if (at === undefined) throw new Error(`${path} has no room for its checksum.`);
    await file.write(sha256, at);
  });
}

export function inspect(path: string): Promise<Inspected> {
  return withFile(path, "r", async (file) => {
    const { at, stored, sha256, tail } = await measure(file);
    if (at !== undefined) return { kind: stored === sha256 ? "sound" : "damaged" };
    // The two keys came in together, so damage to one does not pass for a file that has neither.
    const isUnsealed = tail.toString("latin1").endsWith("PAR1") && !tail.includes(FOOTER_KEYS.witness);
    return isUnsealed ? { kind: "unsealed", sha256 } : { kind: "damaged" };
  });
}

/** For a derived file, whose checksum is in the commit that names it. */
export async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: READ_BYTES })) hash.update(chunk);
  return hash.digest("hex");
}

async function measure(file: FileHandle) {
  const { size } = await file.stat();
  const tailStart = Math.max(0, size - TAIL_BYTES);
  const tail = Buffer.alloc(size - tailStart);
  await file.read(tail, 0, tail.length, tailStart);
  const key = tail.lastIndexOf(BEFORE_VALUE);
  const inTail = key < 0 ? undefined : key + BEFORE_VALUE.length;
  const stored = inTail === undefined ? undefined : tail.toString("latin1", inTail, inTail + DIGITS);
  if (inTail !== undefined) tail.write(BLANK, inTail);

  const hash = createHash("sha256");
  const head = { start: 0, end: tailStart - 1, highWaterMark: READ_BYTES, autoClose: false };
  for await (const chunk of tailStart > 0 ? file.createReadStream(head) : []) hash.update(chunk);
  return {
    at: inTail === undefined ? undefined : tailStart + inTail,
    stored,
    tail,
    sha256: hash.update(tail).digest("hex"),
  };
}

async function withFile<T>(path: string, flags: string, task: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags);
  try {
    return await task(file);
  } finally {
    await file.close();
  }
}
