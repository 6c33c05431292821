import { sum } from "../../core/collections.ts";
import { Halt } from "../../core/errors.ts";
import type { Mark } from "../../schemas/history-values.ts";
import { offsetOf, type Position } from "../../schemas/log/position.ts";
import { HAS_OWN_ID, IS_CLAIM, IS_CORRECTION } from "../archive/archive-rows.ts";
import { IS_COUNTED_KIND, IS_KNOWN_BY_ID } from "../sql/counting-sql.ts";
import type { Session } from "../sql/engine.ts";

/** What to recompute: the records before `cut`, either all of them or those from `floor` on. */
export interface Span {
  partition: number;
  floor: Position;
  cut: Position;
  full: boolean;
  /** An alias of the partition was claimed anew before the floor. */
  hasClaims?: boolean;
}

export interface Survey {
  /** The cuts from the floor on, without the span's own. */
  epochs: Position[];
  events: number;
  /** From the floor on. */
  deadLetters: number;
  marks: Map<string, Mark>;
  /** Some times of events with an id, and some of claims. The earliest and the latest are among them. */
  idTimes: number[];
  claimTimes: number[];
  /** How many records the result depends on, and the earliest time among them. */
  needed: number;
  earliest: number;
  hasResets: boolean;
  hasCorrections: boolean;
}

type Counted = "events" | "deadLetters" | "needed" | "resets" | "corrections";
type Group = Record<Counted, number> & {
  producer: string | null;
  sequence: number | null;
  arrivedAt: number;
  earliest: number | null;
  cuts: string | null;
  firstId: number | null;
  lastId: number | null;
  lastClaim: number | null;
};

/** One pass over the records that a run reads, since planning a query costs more than a quiet night's scan. */
export async function survey(session: Session, records: string, isNeeded: string, span: Span): Promise<Survey> {
  const { partition, floor, cut } = span;
  const from = span.full ? 0 : floor;
  const hasId = `${IS_KNOWN_BY_ID} AND ${HAS_OWN_ID}`;
  const groups = await session.all<Group>(`
    SELECT producer,
      max("sequence") FILTER (pos >= ${from} AND kind <> 'cut') AS "sequence", max(epoch_ms(arrived)) AS "arrivedAt",
      string_agg(pos + 1) FILTER (pos >= ${floor} AND kind = 'cut') AS cuts,
      count(*) FILTER (pos >= ${from} AND ${IS_COUNTED_KIND}) AS events,
      count(*) FILTER (pos >= ${from} AND kind = 'reset') AS resets,
      count(*) FILTER (pos >= ${floor} AND kind = 'malformed') AS "deadLetters",
      count(*) FILTER (${IS_CORRECTION}) AS corrections, max(ms) FILTER (${IS_CLAIM}) AS "lastClaim",
      min(ms) FILTER (${hasId}) AS "firstId", max(ms) FILTER (${hasId}) AS "lastId",
      count(*) FILTER (${isNeeded}) AS needed, min(ms) FILTER (${isNeeded}) AS earliest
    FROM ${records} GROUP BY producer`);
  const total = (field: Counted): number => sum(groups.map((group) => group[field]));

  const cuts = groups.flatMap((group) => group.cuts?.split(",").map(Number) ?? []).sort((a, b) => a - b);
  if (cuts.pop() !== cut) {
    throw new Halt(
      "archive-foreign",
      `The archive and the log differ at offset ${offsetOf(cut) - 1} of partition ${partition}. ` +
        "Check that TALLYHOUSE_ARCHIVE is not another installation's.",
    );
  }
  const marks = groups.flatMap(({ producer, sequence, arrivedAt }) =>
    producer === null || sequence === null ? [] : [[producer, { sequence, arrivedAt }] as const],
  );
  return {
    epochs: [floor, ...cuts],
    events: total("events"),
    deadLetters: total("deadLetters"),
    marks: new Map(marks),
    idTimes: groups.flatMap(({ firstId, lastId }) => [firstId ?? [], lastId ?? []].flat()),
    claimTimes: groups.flatMap(({ lastClaim }) => lastClaim ?? []),
    needed: total("needed"),
    earliest: groups.reduce((least, { earliest }) => Math.min(least, earliest ?? least), Number.POSITIVE_INFINITY),
    hasResets: total("resets") > 0,
    hasCorrections: total("corrections") > 0,
  };
}
