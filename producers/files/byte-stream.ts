import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { type TextOptions, transcoderFor } from "./text-encoding.ts";

type Bytes = AsyncIterable<Buffer>;

export const SNIFFED_BYTES = 4;

const isGzip = (head: Buffer): boolean => head[0] === 0x1f && head[1] === 0x8b;

/** The content as the splitters take it, whether or not it came gzipped. */
export async function* plainBytes(source: Bytes, options?: TextOptions): Bytes {
  const outer = await sniff(source);
  const { head, all } = isGzip(outer.head) ? await sniff(gunzip(outer.all)) : outer;
  const transcode = transcoderFor(head, options);
  for await (const chunk of all) yield transcode(chunk);
  const rest = transcode();
  if (rest.length > 0) yield rest;
}

function gunzip(source: Bytes): Bytes {
  // Errors reach the reader through the returned stream.
  return pipeline(Readable.from(source), createGunzip({ chunkSize: 64 * 1024 }), () => {});
}

async function sniff(source: Bytes): Promise<{ head: Buffer; all: Bytes }> {
  const iterator = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < SNIFFED_BYTES) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* all(): Bytes {
    try {
      yield head;
      for (let next = await iterator.next(); !next.done; next = await iterator.next()) yield next.value;
    } finally {
      await iterator.return?.();
    }
  }
  return { head, all: all() };
}
