import type { FATES } from "../../core/audit/explanation.ts";
import { REGISTERS, VISITOR_PATTERN } from "../../core/counts/visitors.ts";
import { CLAIM_LEEWAY_MS, DUPLICATE_WINDOW_MS } from "../../core/limits.ts";
import { VOID_STRUCTURE } from "../../schemas/counts/corrections.ts";
import { kindsOf } from "../../schemas/kinds.ts";
import { IS_CLAIM, isOneOf } from "../archive/archive-rows.ts";
import { literal } from "./sql-text.ts";

/**
 * The counting rules in SQL. They are written apart from those of `core/`, which live follows, so each is a check on the
 * other. Every argument is a relation with the archive's columns, and `pos` and `ms`. A subject is in one partition, so
 * `pos` orders its records.
 */

export const IS_COUNTED_KIND = isOneOf(kindsOf("counted"));
/** An erased record keeps its id, so that a resend does not bring it back. */
export const IS_KNOWN_BY_ID = `(${IS_COUNTED_KIND} OR (kind = 'erased' AND subject IS NOT NULL))`;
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
        SELECT subject, id FROM ${records} WHERE ${IS_KNOWN_BY_ID} GROUP BY ALL HAVING count(*) > 1
      ) USING (subject, id)
      WHERE ${IS_KNOWN_BY_ID}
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

/** Each void with its `retraction`, the `events` that it names, and whether it has been `undone`. */
export function voidsIn(records: string): string {
  return `(
    SELECT * FROM (
      SELECT subject, pos, kind, named.retraction, named.events,
        bool_or(kind = 'unvoid') OVER (PARTITION BY subject, named.retraction) AS undone
      FROM (
        SELECT subject, pos, kind, from_json(CASE WHEN json_valid(body) THEN body END, ${literal(VOID_STRUCTURE)}) AS named
        FROM ${records} WHERE kind IN ('void', 'unvoid'))
    ) WHERE kind = 'void' AND retraction IS NOT NULL
  )`;
}

/** `(subject, pos)` of each record that a later void has named, and whether any such void still `stands`. */
export function voidedIn(records: string): string {
  return `(
    SELECT r.subject, r.pos, bool_or(NOT v.undone) AS stands
    FROM ${records} r JOIN (SELECT subject, pos, undone, unnest(events) AS event FROM ${voidsIn(records)}) v
      ON r.subject = v.subject AND r.id = v.event.id AND r.ms = v.event.ms AND r.pos < v.pos
    GROUP BY ALL
  )`;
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
function latestWordsIn(words: string): string {
  return `(SELECT * FROM ${words} QUALIFY row_number() OVER (${MEMBER} ORDER BY ms DESC, pos DESC) = 1)`;
}

/**
 * The last reset of each subject and metric, given records that are free of duplicates: its position `reset_at`, and its
 * time as `claimed_ms` if it is a claim's.
 */
export function resetsIn(originals: string): string {
  return `(
    SELECT subject, metric, max(pos) AS reset_at, arg_max_null(CASE WHEN ${IS_CLAIM} THEN ms END, pos) AS claimed_ms
    FROM ${originals} WHERE kind = 'reset' GROUP BY ALL
  )`;
}

/**
 * For a record joined with its reset: it came after the claim, and was meant for the link before. A claim is never later
 * than the arrival of a record behind it, whatever its clock said.
 */
export const IS_LATE = `(pos > reset_at AND ms + ${CLAIM_LEEWAY_MS} < claimed_ms AND ms + ${CLAIM_LEEWAY_MS} < epoch_ms(arrived))`;

export type Fate = (typeof FATES)[number] | "counted";

/** Every tally, word and balance with its `fate`. `alsoVoided` has the `(subject, pos)` of more to take as retracted. */
export function fatesIn(records: string, alsoVoided?: string): string {
  const more = alsoVoided ? `UNION SELECT subject, pos FROM ${alsoVoided}` : "";
  return `(
    WITH struck AS MATERIALIZED (
      SELECT subject, pos, min(why) AS why FROM (
        SELECT *, 'duplicates' AS why FROM ${duplicatesIn(records)}
        UNION ALL SELECT *, 'retracted' FROM (SELECT subject, pos FROM ${voidedIn(records)} WHERE stands ${more})
      ) GROUP BY ALL
    ), kept AS NOT MATERIALIZED (FROM ${records} ANTI JOIN struck USING (subject, pos))
    SELECT * EXCLUDE (why, reset_at, claimed_ms, is_on), CASE
        WHEN why IS NOT NULL THEN why
        WHEN pos < reset_at OR ${IS_LATE} THEN 'reset'
        WHEN ${IS_WORD} THEN CASE WHEN is_on THEN 'counted' ELSE 'superseded' END
        WHEN bot AND kind = 'tally' THEN 'bots'
        ELSE 'counted' END AS fate
    FROM ${records} LEFT JOIN struck USING (subject, pos) LEFT JOIN ${resetsIn("kept")} USING (subject, metric)
    LEFT JOIN (SELECT subject, pos, kind = 'on' AS is_on FROM ${latestWordsIn(`(FROM kept WHERE ${IS_WORD})`)}) USING (subject, pos)
    WHERE ${IS_COUNTED_KIND} AND kind <> 'reset'
  )`;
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
