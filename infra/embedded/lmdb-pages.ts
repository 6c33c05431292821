import { fstatSync, writeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { readAt } from "../file-bytes.ts";
import {
  BRANCH,
  FORMAT,
  hasRoot,
  LEAF,
  LINK,
  LONG_VALUE,
  MAGIC,
  META,
  META_PAGES,
  NODE,
  numberAt,
  OVERFLOW,
  PAGE,
  TABLE,
  TREE,
} from "./lmdb-layout.ts";

/**
 * LMDB leaves what is deleted in freed pages and in the gaps of used ones, and has no call that clears them. So this reads
 * its file directly. Anything unexpected is an error.
 */

/** Between turns of the event loop, so that a server goes on answering. */
const PAGES_PER_TURN = 256;

/** A deleted key that a branch still uses as the lower bound of some rows of a table. */
export interface StaleBound {
  table: string;
  /** How many of the table's rows come before those. */
  offset: number;
  rows: number;
}

interface Walk {
  table: string;
  /** Passed so far. */
  rows: number;
}

function check(holds: boolean, what: string): asserts holds {
  if (!holds) throw new Error(`its layout is not the expected one (${what})`);
}

/** One pass over a file, whose caller holds the write lock and knows that nobody needs an older commit. */
export class PageWiper {
  private readonly descriptor: number;
  private readonly sought: Buffer;
  private readonly pageSize: number;
  private readonly zeros: Buffer;
  /** For each page, the range of its bytes that nothing uses. All of them, until the page is reached. */
  private readonly gaps: { from: Uint32Array; to: Uint32Array };
  private readonly stale: StaleBound[] = [];
  private reads = 0;

  constructor(descriptor: number, sought: Buffer) {
    this.descriptor = descriptor;
    this.sought = sought;
    const meta = this.bytesAt(0, META.length);
    check(meta.readUInt32LE(META.magic) === MAGIC && meta.readUInt16LE(META.format) === FORMAT, "format");
    this.pageSize = meta.readUInt32LE(META.pageSize);
    this.zeros = Buffer.alloc(this.pageSize);
    const pages = Math.floor(fstatSync(descriptor).size / this.pageSize);
    this.gaps = { from: new Uint32Array(pages), to: new Uint32Array(pages).fill(this.pageSize, META_PAGES) };
  }

  /** Zeroes every byte that the commit does not use. Gives the bounds that hold the sought bytes, which it cannot. */
  async wipe(commit: number): Promise<StaleBound[]> {
    const meta = this.bytesAt((commit % META_PAGES) * this.pageSize, META.length);
    check(numberAt(meta, META.transaction) === commit, "commit");
    // Nothing is written until all of the file has been understood.
    await this.walkTree("", meta.subarray(META.freeTree));
    await this.walkTree("", meta.subarray(META.mainTree));
    for (const [number, from] of this.gaps.from.entries()) {
      const zeros = this.zeros.subarray(from, this.gaps.to[number]);
      if (zeros.length === 0) continue;
      const at = number * this.pageSize + from;
      if (!(await this.read(at, zeros.length)).equals(zeros)) writeSync(this.descriptor, zeros, 0, zeros.length, at);
    }
    return this.stale;
  }

  private async walkTree(table: string, tree: Buffer): Promise<void> {
    const walk = { table, rows: 0 };
    if (hasRoot(tree)) await this.walkPage(walk, numberAt(tree, TREE.root));
    check(walk.rows === numberAt(tree, TREE.entries), "rows");
  }

  /** Gives the first key under the page. */
  private async walkPage(walk: Walk, number: number): Promise<Buffer | undefined> {
    const page = await this.read(number * this.pageSize, this.pageSize);
    const [flags, lower, upper] = [PAGE.flags, PAGE.lower, PAGE.upper].map((at) => page.readUInt16LE(at)) as Triple;
    check(numberAt(page, PAGE.number) === number && (flags === BRANCH || flags === LEAF), "page");
    this.keep(number, PAGE.header + lower, PAGE.header + upper);

    let first: Buffer | undefined;
    for (let pointer = 0; pointer < lower; pointer += 2) {
      const start = page.readUInt16LE(PAGE.header + pointer);
      check(lower <= upper && upper <= start, "node");
      const node = page.subarray(PAGE.header + start);
      const key = node.subarray(NODE.key, NODE.key + node.readUInt16LE(NODE.keySize));
      const lowest = await (flags === BRANCH ? this.walkChild(walk, node, key) : this.walkRow(walk, node, key));
      first ??= lowest;
    }
    return first;
  }

  /** A branch's node has the child's number where a leaf's has its size and flags. */
  private async walkChild(walk: Walk, node: Buffer, bound: Buffer): Promise<Buffer | undefined> {
    const offset = walk.rows;
    const first = await this.walkPage(walk, node.readUIntLE(NODE.size, NODE.keySize));
    if (bound.includes(this.sought) && !first?.equals(bound)) {
      this.stale.push({ table: walk.table, offset, rows: walk.rows - offset });
    }
    return first;
  }

  private async walkRow(walk: Walk, node: Buffer, key: Buffer): Promise<Buffer> {
    const [flags, value] = [node.readUInt16LE(NODE.flags), node.subarray(NODE.key + key.length)];
    if (flags === TABLE) await this.walkTree(key.toString().replace(/\0$/, ""), value);
    else if (flags === LONG_VALUE) await this.keepLongValue(value, node.readUInt32LE(NODE.size));
    else check(flags === 0, "row");
    walk.rows++;
    return key;
  }

  private async keepLongValue(link: Buffer, size: number): Promise<void> {
    const [first, pages] = [numberAt(link, LINK.page), numberAt(link, LINK.pages)];
    const header = await this.read(first * this.pageSize, PAGE.header);
    const used = PAGE.header + size;
    check(numberAt(header, PAGE.number) === first && header.readUInt16LE(PAGE.flags) === OVERFLOW, "long value");
    check(used <= pages * this.pageSize, "length");
    for (let index = 0; index < pages; index++) {
      this.keep(first + index, Math.min(Math.max(0, used - index * this.pageSize), this.pageSize), this.pageSize);
    }
  }

  private keep(number: number, gapFrom: number, gapTo: number): void {
    this.gaps.from[number] = gapFrom;
    this.gaps.to[number] = gapTo;
  }

  private async read(at: number, length: number): Promise<Buffer> {
    if (++this.reads % PAGES_PER_TURN === 0) await setImmediate();
    return this.bytesAt(at, length);
  }

  private bytesAt(at: number, length: number): Buffer {
    const bytes = readAt(this.descriptor, at, length);
    check(bytes.length === length, "end");
    return bytes;
  }
}

type Triple = [number, number, number];
