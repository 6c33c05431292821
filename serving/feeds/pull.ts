import type { Fill, Range, Timeline } from "../../core/ports/feed-cache.ts";
import {
  END,
  higher,
  lower,
  newestKey,
  type Place,
  placeAbove,
  TOP,
  timelineRows,
} from "../../schemas/feeds/feed-keys.ts";
import { lastPart } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import { type FeedRead, MAX_FEED_FETCHES_RUNNING } from "./feed-read.ts";

/** A scan costs much the same for one row as for this many, and the rest stay in the outbox. */
const MIN_ROWS_PER_SCAN = 100;
/** The first look at the outboxes takes about this many places for each that is wanted. */
const FIRST_LOOK = 4;

/** Every place from where a read began, down to and including `upTo`. */
export interface Stretch {
  places: Place[];
  upTo: Place;
}

/** One author on the way through a pull. */
interface Source {
  author: string;
  upTo: Place;
  /** How far the outbox can answer. */
  horizon: Place;
  /** What history has shown beyond the outbox's horizon. Undefined if that leaves a gap. */
  fill: Fill | undefined;
  isFilled: boolean;
}

/** What a cached list proves of a range. */
export function stretchOf({ places, horizon }: Timeline, { after, limit }: Range): Stretch {
  const upTo = lower(after, places.length < limit ? horizon : higher(horizon, places.at(-1) as Place));
  return { places: places.filter((place) => place <= upTo), upTo };
}

/**
 * The first places of these authors' posts, merged with some that are `known`. An author is read further only while they
 * may still have a post above the last that is wanted: in the outbox as far as it goes, and then in history.
 */
export async function pull(read: FeedRead, authors: string[], range: Range, known: Place[] = []): Promise<Stretch> {
  const { after, limit } = range;
  const sources = authors.map((author) => ({ author, upTo: after, horizon: TOP, fill: undefined, isFilled: false }));
  const firstDepth = Math.min(limit, Math.ceil((FIRST_LOOK * limit) / authors.length) + 1);
  let places = [...known, ...(await readOutboxes(read, sources, { after, limit: firstDepth }))];
  await boundByNewest(read, sources);
  for (;;) {
    places = [...new Set(places)].sort().slice(0, limit);
    const upTo = places[limit - 1] ?? END;
    const lagging = sources.filter((source) => source.upTo < upTo).sort((a, b) => (a.upTo < b.upTo ? -1 : 1));
    if (lagging.length === 0) {
      const fills = sources.flatMap(({ fill, isFilled }: Source) => (fill && isFilled ? fill : []));
      if (fills.length > 0) await read.keep((cache) => cache.fill(fills));
      return { places, upTo };
    }
    const cached = lagging.filter((source) => source.upTo < source.horizon);
    const more =
      cached.length > 0
        ? await readOutboxes(read, cached, range)
        : await scanTimelines(read, lagging.slice(0, MAX_FEED_FETCHES_RUNNING), Math.max(limit, MIN_ROWS_PER_SCAN));
    places = places.concat(more);
  }
}

async function readOutboxes(read: FeedRead, sources: Source[], range: Range): Promise<Place[]> {
  const authors = sources.map(({ author }) => author);
  const outboxes = authors.length > 0 ? await read.cached((cache) => cache.outboxes(authors, range)) : [];
  return sources.flatMap((source, index) => {
    const outbox = outboxes?.[index];
    const { places, upTo } = outbox ? stretchOf(outbox, range) : { places: [], upTo: range.after };
    source.upTo = upTo;
    source.horizon = outbox?.horizon ?? TOP;
    source.fill = outbox && { ...outbox, list: "outbox", owner: source.author, places: [] };
    return places;
  });
}

/** One look-up for all the authors of whom the cache knows nothing spares most of them a scan. */
async function boundByNewest(read: FeedRead, sources: Source[]): Promise<void> {
  const unknown = sources.filter(({ horizon }) => horizon === TOP);
  if (unknown.length === 0) return;
  const rows = await read.rows(unknown.map(({ author }) => newestKey(author)));
  for (const source of unknown) {
    const stamp = rows.get(newestKey(source.author))?.stamp;
    extend(source, TOP, { places: [], upTo: stamp === undefined ? END : placeAbove(stamp - 1) });
  }
}

async function scanTimelines(read: FeedRead, sources: Source[], limit: number): Promise<Place[]> {
  const ranges = sources.map(({ author, upTo }) => timelineRows(author, upTo));
  const pages = await read.scan(ranges, limit);
  return sources.flatMap((source, index) => {
    const rows = pages[index] ?? [];
    const places = rows.filter(({ value }) => value !== CLEARED).map(({ key }) => lastPart(key));
    extend(source, source.upTo, { places, upTo: rows.length < limit ? END : lastPart(rows.at(-1)?.key ?? "") });
    return places;
  });
}

function extend(source: Source, after: Place, { places, upTo }: Stretch): void {
  source.upTo = lower(source.upTo, upTo);
  if (source.fill?.horizon !== after) return;
  source.fill.places.push(...places);
  source.fill.horizon = upTo;
  source.isFilled = true;
}
