import { DUPLICATE_WINDOW_MS } from "../core/limits.ts";
import { REGISTERS, VISITOR_PATTERN } from "../core/visitors.ts";
import { COUNTED_KINDS } from "../schemas/activity.ts";
import { literal } from "./sql-text.ts";

/**
 * The counting rules in SQL. They are written apart from those of `core/`, which live follows, so each is a check on the
 * other. Every argument is a relation with the archive's columns, and `pos` and `ms`. A subject is in one partition, so
 * `pos` orders its records.
 */

export const IS_COUNTED_KIND = `kind IN (${COUNTED_KINDS.map(literal).join(", ")})`;
export const IS_WORD = "kind IN ('on', 'off')";

/**
 * `(subject, pos)` of each record that has an earlier one with its subject and id and a time within the window.
 *
 * Joining all pairs would be quadratic for a client that sends one id for ever. Instead, time is cut into slots as
 * long as the window. All but the first of a slot are duplicates, and the first is one if a neighbouring slot says so.
 */
export function duplicatesIn(records: string): string {
  return `(
    WITH repeated AS MATERIALIZED (
      SELECT subject, id, pos, ms, ms // ${DUPLICATE_WINDOW_MS} AS slot
      FROM ${records} SEMI JOIN (
        SELECT subject, id FROM ${records} WHERE ${IS_COUNTED_KIND} GROUP BY ALL HAVING count(*) > 1
      ) USING (subject, id)
      WHERE ${IS_COUNTED_KIND}
    ), firsts AS (
      SELECT subject, id, slot, min(pos) AS pos, arg_min(ms, pos) AS ms FROM repeated GROUP BY subject, id, slot
    ), neighbours AS (
      SELECT subject, id, pos, ms, unnest([slot - 1, slot + 1]) AS slot FROM repeated
    ), originals AS (
      SELECT f.subject, f.pos FROM firsts f ANTI JOIN neighbours n
        ON n.subject = f.subject AND n.id = f.id AND n.slot = f.slot
        AND n.pos < f.pos AND abs(n.ms - f.ms) <= ${DUPLICATE_WINDOW_MS}
    )
    SELECT subject, pos FROM repeated ANTI JOIN originals USING (subject, pos)
  )`;
}

/** The records that are not duplicates. */
export function originalsIn(records: string): string {
  return `(SELECT * FROM ${records} ANTI JOIN ${duplicatesIn(records)} USING (subject, pos))`;
}

const MEMBER = "PARTITION BY subject, metric, member";

/** The words that were their member's latest when they came, each with `change`, its effect on the total. */
export function standingWordsIn(words: string): string {
  return `(
    SELECT *, (kind = 'on')::INTEGER - lag((kind = 'on')::INTEGER, 1, 0) OVER (${MEMBER} ORDER BY pos) AS change
    FROM (SELECT * FROM ${words} QUALIFY ms = max(ms) OVER (${MEMBER} ORDER BY pos))
  )`;
}

/** Each member's latest word. */
export function latestWordsIn(words: string): string {
  return `(SELECT * FROM ${words} QUALIFY row_number() OVER (${MEMBER} ORDER BY ms DESC, pos DESC) = 1)`;
}

/** The position of the last reset of each subject and metric, given records that are free of duplicates. */
export function resetsIn(originals: string): string {
  return `(SELECT subject, metric, max(pos) AS reset_at FROM ${originals} WHERE kind = 'reset' GROUP BY ALL)`;
}

/** A visitor hash's HyperLogLog register and rank. Null for text that is not such a hash. */
const VISITOR_HASH = `nullif(regexp_extract(visitor, ${literal(VISITOR_PATTERN.source)}), '')`;
export const REGISTER = `('0x' || ${VISITOR_HASH}[1:3])::INTEGER % ${REGISTERS}`;
export const RANK = `33 - length(ltrim(bin(('0x' || ${VISITOR_HASH}[9:16])::BIGINT), '0'))`;

/** Each member's latest word, given its standing ones. One that is on has the `since` of the word that turned it on. */
export function lastStandingIn(standing: string): string {
  return `(
    SELECT subject, metric, member, arg_max(kind, pos) AS kind, max(ms) AS ms, max(pos) AS pos,
      CASE arg_max(kind, pos) WHEN 'on' THEN arg_max(since, pos) FILTER (change <> 0) ELSE max(ms) END AS since
    FROM ${standing} GROUP BY subject, metric, member
  )`;
}
