import { compareBytes, sortedByBytes } from "../../core/collections.ts";
import { unlessOutage } from "../../core/errors.ts";
import { firstRows } from "../../core/read-rows.ts";
import type { Freshness, Reason } from "../../core/shapes.ts";
import { bareName, beside } from "../../schemas/access/workspace-names.ts";
import {
  AFTER_ALL_PLACES,
  membersPrefix,
  parsePlace,
  placeOf,
  subjectsPrefix,
} from "../../schemas/counts/member-index.ts";
import { memberRow } from "../../schemas/counts/rows.ts";
import { rowKey, rowOfKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import { allPartitions, partitionOf } from "../../schemas/log/partitioner.ts";
import { freshnessOf, type Seen, vouchFor } from "../freshness.ts";
import type { MergedRow, MergedRows, ReadPorts } from "./merged-rows.ts";

/** Where many have taken their word back, each step reads further, and after the last the page ends short. */
const MAX_STEPS = 8;
const MAX_NAMES_PER_STEP = 2000;

/** One index, and how to find the member row behind each of its names. */
export interface Listing {
  prefix: string;
  partitions: number[];
  rowOf(name: string): string;
  /** Words from before this time are not read, so that no cursor names one. */
  from?: number;
  /** `time` is when the word was turned on. */
  isHidden?(name: string, time: number): Promise<boolean>;
}

export function membersOf(subject: string, metric: string, partitions: number): Listing {
  return {
    prefix: membersPrefix(subject, metric),
    partitions: [partitionOf(subject, partitions)],
    rowOf: (member) => memberRow(subject, metric, member),
  };
}

/** A row has one source partition, so every partition holds its own part of this index. `member` is a stored name. */
export function subjectsOf(member: string, metric: string, partitions: number): Listing {
  return {
    prefix: subjectsPrefix(member, metric),
    partitions: allPartitions(partitions),
    rowOf: (subject) => memberRow(beside(member, subject), metric, bareName(member)),
  };
}

export interface MembersPage extends Freshness {
  items: { name: string; time: number }[];
  /** The place after which to go on. */
  next: string | null;
}

/** The words that are on, newest first. One that stands throughout is on exactly one page. */
export async function listMembers(
  ports: ReadPorts & { rows: MergedRows },
  listing: Listing,
  query: { limit: number; after: string | undefined; doubts: Reason[] },
): Promise<MembersPage> {
  const items: MembersPage["items"] = [];
  const seen: Seen[] = [];
  const page = (next: string | null): MembersPage => ({ items, next, ...freshnessOf(seen, query.doubts) });
  let after = query.after ?? "";
  for (let step = 0; step < MAX_STEPS; step++) {
    const reach = Math.min(MAX_NAMES_PER_STEP, (query.limit + 1) * 4 ** step);
    const { places, horizon } = await readIndex(ports, listing, after, reach, seen);
    const listed = places.flatMap((place) => {
      const parsed = parsePlace(place);
      return parsed ? { ...parsed, place, row: listing.rowOf(parsed.name) } : [];
    });
    const words = await ports.rows.read(listed.map(({ row }) => row));
    const hidden = await Promise.all(listed.map(({ name, time }) => listing.isHidden?.(name, time)));
    for (const [index, { name, time, place, row }] of listed.entries()) {
      const word = words.get(row) as MergedRow;
      seen.push(word);
      if (word.onSince !== time || hidden[index]) continue;
      if (items.length === query.limit) return page(after);
      items.push({ name, time });
      after = place;
    }
    if (horizon === undefined) return page(null);
    after = horizon;
  }
  return page(after);
}

/** The next places in any store. They are complete up to `horizon`, or to the end if there is none. */
async function readIndex(
  { live, history, now }: ReadPorts,
  { prefix, partitions, from: earliest = 0 }: Listing,
  after: string,
  limit: number,
  seen: Seen[],
): Promise<{ places: string[]; horizon: string | undefined }> {
  // No name holds a control character, so this is the very next.
  const [from, to] = [`${prefix}${after}\t`, prefix + (earliest > 0 ? placeOf(earliest - 1, "") : AFTER_ALL_PLACES)];
  if (compareBytes(from, to) >= 0) return { places: [], horizon: undefined };
  const firstPage = (partition: number) =>
    firstRows(history, { from: rowKey(partition, from), to: rowKey(partition, to) }, limit);
  // Live first, as in any read, so that a name on its way to history is not missed.
  const views = await unlessOutage(
    live.readMany(new Map(partitions.map((each) => [each, { sorted: { from, to, limit } }]))),
  );
  const pages = await unlessOutage(Promise.all(partitions.map(firstPage)));
  seen.push(...(await vouchFor({ history, now }, views, partitions)).seen);
  if (!pages) seen.push({ asOf: Number.POSITIVE_INFINITY, reasons: ["history-unavailable"] });

  const inLive = [...(views?.values() ?? [])].map(({ sorted }) => sorted);
  const inHistory = (pages ?? []).flat().flatMap(({ key, value }) => (value === CLEARED ? [] : rowOfKey(key)));
  const ends = [...inLive, ...(pages ?? []).map((rows) => rows.map(({ key }) => rowOfKey(key)))].flatMap((names) =>
    names.length === limit ? (names.at(-1) as string) : [],
  );
  const names = sortedByBytes([...inLive.flat(), ...inHistory]);
  const [horizon] = sortedByBytes([...ends, ...names.slice(limit - 1, limit)]);
  const isWithin = (name: string): boolean => horizon === undefined || compareBytes(name, horizon) <= 0;
  const withoutPrefix = (name: string): string => name.slice(prefix.length);
  return { places: names.filter(isWithin).map(withoutPrefix), horizon: horizon && withoutPrefix(horizon) };
}
