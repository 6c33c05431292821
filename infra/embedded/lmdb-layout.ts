/** Data format 2 of the `lmdb` package, on a 64-bit machine, for what the package has no call for. */

export const MAGIC = 0xbeefc0de;
export const FORMAT = 2;
export const META_PAGES = 2;
/** Byte offsets in a page, in a meta page, in the description of a tree, in a node, and in a link to a long value. */
export const PAGE = { number: 0, flags: 18, lower: 20, upper: 22, header: 24 };
export const META = {
  magic: 24,
  format: 28,
  pageSize: 48,
  freeTree: 48,
  mainTree: 96,
  lastPage: 144,
  transaction: 152,
  length: 160,
};
export const TREE = { entries: 32, root: 40 };
export const NODE = { size: 0, flags: 4, keySize: 6, key: 8 };
export const LINK = { page: 0, pages: 16 };
export const [BRANCH, LEAF, OVERFLOW] = [0x01, 0x02, 0x04];
export const [LONG_VALUE, TABLE] = [0x01, 0x02];

export const numberAt = (bytes: Buffer, at: number): number => Number(bytes.readBigUInt64LE(at));
export const hasRoot = (tree: Buffer): boolean => tree.readBigInt64LE(TREE.root) !== -1n;
