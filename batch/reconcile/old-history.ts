import type { Floor } from "../../core/counts/floor.ts";
import { startOf } from "../../schemas/archive-layout.ts";
import type { Segment } from "../../schemas/commits.ts";
import type { Position } from "../../schemas/log/position.ts";
import { type Archive, FILES_PER_QUERY, filesFrom } from "../archive/archive.ts";
import { between } from "../archive/sources.ts";
import { rowsIn } from "../job/steps.ts";
import { type Stretch, stretchOf } from "../job/survey.ts";

/** A check takes as many old records as this many times the night's own, and no fewer than the least. */
const BUDGET = { nights: 2, least: 20_000 };

export interface Check {
  stretch: Stretch;
  /** It has all of the partition's old records. */
  isWhole: boolean;
  next: Position;
}

/** The old records whose turn it is. Halts if their raw files, which no night reads again, are damaged or missing. */
export async function nextCheck(
  archive: Archive,
  segments: Segment[],
  floor: Floor,
  least = BUDGET.least,
): Promise<Check> {
  const tonight = between(segments, floor.position).map(({ first, next, rows }) => ({
    rows: Math.min(rows, next - Math.max(first, floor.position)),
  }));
  const budget = Math.max(least, BUDGET.nights * rowsIn(tonight));
  const start = floor.checkedUpTo ?? 0;
  const from = Math.max(start, between(segments, start)[0]?.first ?? start);
  const end = Math.min(from + budget, floor.position);
  const raw = filesFrom(await archive.rawFilesOf(between(segments, from, end)), from).filter(
    (file) => startOf(file) < end,
  );
  const [files, beyond] = [raw.slice(0, FILES_PER_QUERY), raw[FILES_PER_QUERY]];
  await archive.requireSound(files);
  const to = beyond ? startOf(beyond) : end;
  const isLast = between(segments, to, floor.position).length === 0 || to === floor.position;
  return { stretch: stretchOf(segments, from, to), isWhole: start === 0 && isLast, next: isLast ? 0 : to };
}
