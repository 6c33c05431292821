import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import {
  BRANCH,
  hasRoot,
  LEAF,
  LINK,
  LONG_VALUE,
  MAGIC,
  META,
  META_PAGES,
  NODE,
  numberAt,
  PAGE,
  TABLE,
  TREE,
} from "./lmdb-layout.ts";

/** LMDB maps its file and trusts its length, so a page beyond the end kills the process with SIGBUS. */

/** No tree is as deep. Pages that another process reuses meanwhile could lead in a circle. */
const MAX_DEPTH = 64;

/** Whether the file lacks the pages that say what it holds. An empty file is a new one. */
export function lacksHead(path: string): boolean {
  return reading(path, (read, size) => {
    const meta = read(0, META.length);
    return (
      size() > 0 && (meta.readUInt32LE(META.magic) !== MAGIC || size() < META_PAGES * meta.readUInt32LE(META.pageSize))
    );
  });
}

/** Whether the file lacks a page that this commit uses. */
export function lacksPages(path: string, commit: number): boolean {
  return reading(path, (read, size) => {
    const pageSize = read(0, META.length).readUInt32LE(META.pageSize);
    const meta = read((commit % META_PAGES) * pageSize, META.length);
    const isBeyond = (page: number): boolean => (page + 1) * pageSize > size();
    const inTree = (tree: Buffer, depth: number): boolean => hasRoot(tree) && under(numberAt(tree, TREE.root), depth);

    function under(number: number, depth: number): boolean {
      if (isBeyond(number)) return true;
      const page = read(number * pageSize, pageSize);
      const kind = page.readUInt16LE(PAGE.flags);
      if (depth > MAX_DEPTH || (kind !== BRANCH && kind !== LEAF)) return false;
      for (let pointer = 0; pointer < page.readUInt16LE(PAGE.lower); pointer += 2) {
        const node = page.subarray(PAGE.header + page.readUInt16LE(PAGE.header + pointer));
        if (kind === BRANCH ? under(node.readUIntLE(NODE.size, NODE.keySize), depth + 1) : inRow(node, depth + 1))
          return true;
      }
      return false;
    }

    function inRow(node: Buffer, depth: number): boolean {
      const [flags, value] = [node.readUInt16LE(NODE.flags), node.subarray(NODE.key + node.readUInt16LE(NODE.keySize))];
      if (flags === TABLE) return inTree(value, depth);
      const lastPage = (PAGE.header + node.readUInt32LE(NODE.size) - 1) / pageSize;
      return flags === LONG_VALUE && isBeyond(numberAt(value, LINK.page) + Math.floor(lastPage));
    }

    // A page that was taken and freed within one commit is never written, so a sound file can end before its last.
    return (
      isBeyond(numberAt(meta, META.lastPage)) &&
      [META.freeTree, META.mainTree].some((at) => inTree(meta.subarray(at), 0))
    );
  });
}

function reading<T>(path: string, task: (read: (at: number, length: number) => Buffer, size: () => number) => T): T {
  const file = openSync(path, "r");
  const read = (at: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length);
    readSync(file, bytes, 0, length, at);
    return bytes;
  };
  try {
    return task(read, () => fstatSync(file).size);
  } finally {
    closeSync(file);
  }
}
