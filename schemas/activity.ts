import { compileBuilder, type Field, type NamesWith, namesWith, type RecordOf } from "./fields.ts";
import { groupOf, type Kind, type KindOf } from "./kinds.ts";

const COMMON_TEXT = { type: "text", isCommon: true } as const;
/** It can become part of a stored key, and so is checked as a name. */
const NAME = { type: "text", unset: null, isName: true } as const;
/** Tallies and sums are broken down by it. */
const DIMENSION = { ...NAME, isCommon: true, isDimension: true } as const;

/**
 * The fields of the newest `activity.vN.avsc`, which describes each, and in its order. The record's type, its reader, its
 * checks, its Parquet columns and the SQL views all come from here.
 */
export const ACTIVITY_FIELDS = {
  kind: COMMON_TEXT,
  subject: COMMON_TEXT,
  metric: COMMON_TEXT,
  time: { type: "time" },
  id: NAME,
  producer: { ...NAME, isCommon: true },
  sequence: { type: "number", unset: 0 },
  actor: NAME,
  member: NAME,
  amount: { type: "number", unset: 1 },
  bot: { type: "flag", unset: false },
  country: DIMENSION,
  referrer: DIMENSION,
  browser: DIMENSION,
  os: DIMENSION,
  device: DIMENSION,
  visitor: NAME,
  body: { type: "text", unset: null },
  arrived: { type: "time", unset: 0 },
  properties: { type: "map", unset: null },
  botName: { ...NAME, isCommon: true },
} as const;

export const activityField = (name: string): Field => ACTIVITY_FIELDS[name as keyof typeof ACTIVITY_FIELDS];

export interface Activity extends RecordOf<typeof ACTIVITY_FIELDS> {
  kind: Kind;
}

export type Dimension = NamesWith<typeof ACTIVITY_FIELDS, typeof DIMENSION>;
export const DIMENSIONS = namesWith(ACTIVITY_FIELDS, "isDimension");

/** What a record says, as against how it was delivered. */
export const SAID_FIELDS = Object.keys(ACTIVITY_FIELDS).filter(
  (name) => !["producer", "sequence", "arrived"].includes(name),
);

/** Keeps a total exact in a JavaScript number, even after thousands of the largest amounts. */
export const MAX_AMOUNT = 1e12;

export const activity = compileBuilder<
  Pick<Activity, "kind" | "subject" | "metric" | "time"> & Partial<Activity>,
  Activity
>(Object.keys(ACTIVITY_FIELDS), (name) => `input.${name} ?? ${activityField(name).unset}`);

/**
 * The bodies of the resets that come with the claim of a reused alias. Such a reset also shuts out later events from well
 * before its time, and that of a toggle turns every member off.
 */
export const CLAIM_BODIES = { tally: '{"v":1,"claim":"tally"}', toggle: '{"v":1,"claim":"toggle"}' } as const;

export const isClaim = ({ kind, body }: Activity): boolean =>
  kind === "reset" && (body === CLAIM_BODIES.tally || body === CLAIM_BODIES.toggle);

export function cutRecord(time: number): Activity {
  return activity({ kind: "cut", subject: "", metric: "", time });
}

export function isCounted(record: Activity): record is Activity & { kind: KindOf<"counted"> } {
  return groupOf(record.kind) === "counted";
}

export const isCorrection = ({ kind }: Activity): boolean => groupOf(kind) === "correction";

export function isToggleEvent(record: Activity): boolean {
  return record.kind === "on" || record.kind === "off";
}

/** What a record and its resends have in common, and keep through a replay. Undefined if it cannot be resent. */
export function identityOf({ id, producer, sequence }: Activity): string | undefined {
  return id ?? (producer === null ? undefined : `${producer}.${sequence}`);
}

/** The type that users write for a record: `like` turns on, `unlike` turns off. */
export function typeOf({ kind, metric }: Pick<Activity, "kind" | "metric">): string {
  if (kind === "tally" || kind === "sum" || kind === "on") return metric;
  return kind === "off" ? `un${metric}` : kind;
}
