import { bareName } from "../access/workspace-names.ts";
import { entityKey, entityRows, hex, type KeyRange } from "../history-keys.ts";
import { hashKey } from "../log/partitioner.ts";

/**
 * Where a post stands in every list: its time and its id, both inverted and in hex. Places sort as feeds do, by time and
 * then by id, descending. They are ASCII, so every store and JavaScript agree on their order.
 */
export type Place = string;

export const TOP: Place = "";
export const END: Place = "g";

export const higher = (a: Place, b: Place): Place => (a < b ? a : b);
export const lower = (a: Place, b: Place): Place => (a < b ? b : a);

const END_OF_TIME = 2 ** 48 - 1;
const TIME_DIGITS = 12;
const invert = (bytes: Buffer): Buffer => Buffer.from(bytes.map((byte) => ~byte));

/** Above every post of this time, and below every later one. */
export const placeAbove = (time: number): Place => hex(END_OF_TIME - time, TIME_DIGITS);

/** The last letter sorts after any digit, which puts `ab` ahead of `a`. A list lies in one workspace, so no place has a prefix. */
export const placeOfPost = (time: number, id: string): Place =>
  `${placeAbove(time)}${invert(Buffer.from(bareName(id))).toString("hex")}z`;

export const idAt = (place: Place): string => invert(Buffer.from(place.slice(TIME_DIGITS, -1), "hex")).toString();
export const isPlace = (text: string): boolean => /^[0-9a-f]{12}(?:[0-9a-f]{2}){1,256}z$/.test(text);

export const postKey = (id: string): string => entityKey("post", id);
export const ALL_POSTS = entityRows("post");

/** An author's posts, newest first. One range holds them all, so a scan passes quiet months at no cost. */
export const timelineKey = (author: string, place: Place): string => `${entityKey("timeline", author)}\t${place}`;

export function timelineRows(author: string, after: Place = TOP): KeyRange {
  return { from: `${timelineKey(author, after)}\0`, to: timelineKey(author, END) };
}

/**
 * Its stamp is a time, and not a position: the author has no post from then on. Every partition can write it, since the
 * store keeps the greatest. It is only a bound, so authors may share one, and it names nobody.
 */
export const newestKey = (author: string): string => `xnewest\t${hex(hashKey(author), 8)}`;

export const followKey = (reader: string, author: string): string => `${entityKey("following", reader)}\t${author}`;
export const ALL_FOLLOWS = entityRows("following");

export function followRows(reader: string): KeyRange {
  const from = followKey(reader, "");
  return { from, to: `${from.slice(0, -1)}\n` };
}

/** Its stamp is how far the partition's posts and follows are in history. */
export const feedCheckpointKey = (partition: number): string => `${hex(partition, 2)}-feeds`;
