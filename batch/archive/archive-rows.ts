import type { Decoded } from "../../core/log/codec.ts";
import { type Activity, CLAIM_BODIES, identityOf, typeOf } from "../../schemas/activity.ts";
import type { Command } from "../../schemas/command.ts";
import { CORRECTION_KINDS, NOTE_KINDS } from "../../schemas/counts/corrections.ts";
import { POST_KINDS } from "../../schemas/feeds/post.ts";
import { literal } from "../sql/sql-text.ts";

/** Log records as rows of the archive, ready to be staged as JSON: times in milliseconds, bytes in base64. */

/** In SQL, the way back: which rows are events, and their fields as a record has them. */
export const isOneOf = (kinds: readonly string[]): string => `kind IN (${kinds.map(literal).join(", ")})`;
/** What a replay carries to another installation. Dead letters stay behind, and so do the notes of their retries. */
export const IS_RECORD = `NOT ${isOneOf(["cut", "malformed", "erased", "retried"])}`;
export const IS_EVENT = `${IS_RECORD} AND NOT ${isOneOf([...CORRECTION_KINDS, ...NOTE_KINDS])}`;
export const IS_POST_KIND = isOneOf(POST_KINDS);
export const IS_CLAIM = `(kind = 'reset' AND body IN (${Object.values(CLAIM_BODIES).map(literal).join(", ")}))`;
/** Each makes a run count its subject from scratch. */
export const IS_CORRECTION = `(${isOneOf(CORRECTION_KINDS)} OR (kind = 'reset' AND body = ${literal(CLAIM_BODIES.toggle)}))`;
/** The id is its sender's, and was not made up for the archive. */
export const HAS_OWN_ID = `id NOT IN (concat(producer, '.', "sequence"), concat('@', generation, '.', "partition", '.', "offset"))`;
export const ACTIVITY_FIELDS = `kind, subject, metric, ms AS "time", id, actor, member, amount, bot,
  country, referrer, browser, os, device, visitor, body`;

interface Place {
  generation: number;
  partition: number;
}

/** Every row has an id, and keeps it through a replay, so that a correction can name it. */
export function eventId(record: Activity, { generation, partition }: Place, offset: number): string {
  return identityOf(record) ?? `@${generation}.${partition}.${offset}`;
}

export function activityRow(decoded: Decoded<Activity>, { generation, partition }: Place): object {
  const { offset, arrivedAt: arrived } = decoded;
  if (decoded.kind === "malformed") {
    return { type: "malformed", kind: "malformed", ...malformedRow(decoded), generation, partition, offset, arrived };
  }
  const { record } = decoded;
  return {
    id: eventId(record, { generation, partition }, offset),
    type: typeOf(record),
    subject: record.subject,
    actor: record.actor ?? undefined,
    time: record.time,
    country: record.country ?? undefined,
    referrer: record.referrer ?? undefined,
    browser: record.browser ?? undefined,
    os: record.os ?? undefined,
    device: record.device ?? undefined,
    bot: record.bot,
    visitor: record.visitor ?? undefined,
    kind: record.kind,
    metric: record.metric,
    member: record.member ?? undefined,
    amount: record.amount,
    body: record.body ?? undefined,
    producer: record.producer ?? undefined,
    sequence: record.sequence,
    generation,
    partition,
    offset,
    arrived,
  };
}

export function commandRow(decoded: Decoded<Command>, place: Place): object {
  const fields = decoded.kind === "malformed" ? malformedRow(decoded) : decoded.record;
  return { ...fields, ...place, offset: decoded.offset, arrived: decoded.arrivedAt };
}

function malformedRow({ reason, bytes }: { reason: string; bytes: Buffer }): object {
  return { reason: Buffer.from(reason).toString(), raw: bytes.toString("base64") };
}
