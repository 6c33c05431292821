import { readdir, readFile, rm, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Stack } from "./stack.ts";

/** What a bad disk or a careless hand does to the real servers' files. Each call leaves the servers running. */

const BATCH = { length: 8, header: 12 };

export interface KafkaPartition {
  topic: string;
  partition: number;
}

/** Every replica loses its batches from the one that holds the offset on, as unsynced ones are lost with the power. */
export async function truncateLog(stack: Stack, place: KafkaPartition, offset: number): Promise<void> {
  await stack.kill(stack.namesOf.kafka);
  await forEachBatchAt(stack, place, offset, (path, _bytes, start) => truncate(path, start));
  await stack.start(stack.namesOf.kafka);
}

/** Flips a bit in the last byte of the batch that holds the offset, on every replica. */
export function flipBitInLog(stack: Stack, place: KafkaPartition, offset: number): Promise<void> {
  // While they run, since a broker that starts after a crash would cut the log there.
  return forEachBatchAt(stack, place, offset, (path, bytes, _start, end) =>
    writeFile(path, bytes.fill((bytes[end - 1] as number) ^ 1, end - 1, end), { flag: "r+" }),
  );
}

export async function wipeRegistry(stack: Stack): Promise<void> {
  await stack.kill(["registry"]);
  await rm(join(stack.instance("registry").home, "data"), { recursive: true, force: true });
  await stack.start(["registry"]);
}

type Change = (path: string, bytes: Buffer, start: number, end: number) => Promise<void>;

/** In the last segment only. */
async function forEachBatchAt(stack: Stack, { topic, partition }: KafkaPartition, offset: number, change: Change) {
  for (const broker of stack.namesOf.kafka) {
    const folder = join(stack.instance(broker).home, "data", `${topic}-${partition}`);
    const path = join(
      folder,
      (await readdir(folder))
        .filter((name) => name.endsWith(".log"))
        .sort()
        .at(-1) as string,
    );
    const bytes = await readFile(path);
    const endOf = (start: number): number => start + BATCH.header + bytes.readInt32BE(start + BATCH.length);
    let start = 0;
    while (endOf(start) + BATCH.header <= bytes.length && bytes.readBigInt64BE(endOf(start)) <= offset)
      start = endOf(start);
    await change(path, bytes, start, endOf(start));
  }
}
