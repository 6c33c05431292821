import { readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { FileSpool } from "../../infra/spool/file-spool.ts";
import { tempDir } from "./environment.ts";

export const MB = 1024 * 1024;
export const SHIPPER = 1;

/** As one more process would. */
export function openSpool(folder = tempDir(), maxBytes = 1024 * MB) {
  const spool = new FileSpool(folder, maxBytes);
  const close = spool.close.bind(spool);
  let closing;
  spool.close = () => (closing ??= close());
  onTestFinished(() => spool.close());
  return { spool, folder };
}

export const textsOf = (entries) => entries.map(({ pack }) => pack.toString());

export async function appendTexts(spool, ...texts) {
  for (const text of texts) await spool.append(Buffer.from(text));
}

/** Adds to `shipped`, which is then still of use if the spool halts. */
export async function shipAll(spool, shipped = [], maxBytes = MB) {
  for (;;) {
    const entries = await spool.claim(SHIPPER, maxBytes, 0);
    if (entries.length === 0) return shipped;
    shipped.push(...textsOf(entries));
    await spool.release(SHIPPER, entries);
  }
}

export const segmentsIn = (folder) =>
  readdirSync(join(folder, "segments"))
    .sort()
    .map((name) => join(folder, "segments", name));
