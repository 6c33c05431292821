import { isPostKind, postProblem } from "./feeds/post.ts";
import { metricProblem, nameProblem, subjectProblem } from "./text.ts";

export const DIMENSIONS = ["country", "referrer", "browser", "os", "device"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export const COUNTED_KINDS = ["tally", "on", "off", "balance", "reset"] as const;

/** Keeps a total exact in a JavaScript number, even after thousands of the largest balances. */
export const MAX_AMOUNT = 1e12;

/** The fields of `activity.v1.avsc`, which describes each. */
export interface Activity extends Record<Dimension, string | null> {
  kind: string;
  subject: string;
  metric: string;
  time: number;
  id: string | null;
  producer: string | null;
  sequence: number;
  actor: string | null;
  member: string | null;
  amount: number;
  bot: boolean;
  visitor: string | null;
  body: string | null;
}

export function activity(fields: Pick<Activity, "kind" | "subject" | "metric" | "time"> & Partial<Activity>): Activity {
  return {
    kind: fields.kind,
    subject: fields.subject,
    metric: fields.metric,
    time: fields.time,
    id: fields.id ?? null,
    producer: fields.producer ?? null,
    sequence: fields.sequence ?? 0,
    actor: fields.actor ?? null,
    member: fields.member ?? null,
    amount: fields.amount ?? 1,
    bot: fields.bot ?? false,
    country: fields.country ?? null,
    referrer: fields.referrer ?? null,
    browser: fields.browser ?? null,
    os: fields.os ?? null,
    device: fields.device ?? null,
    visitor: fields.visitor ?? null,
    body: fields.body ?? null,
  };
}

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

export function isCounted(record: Activity): boolean {
  return (COUNTED_KINDS as readonly string[]).includes(record.kind);
}

export function isToggleWord(record: Activity): boolean {
  return record.kind === "on" || record.kind === "off";
}

/** What a record and its resends have in common, and keep through a replay. Nothing if it cannot be resent. */
export function identityOf({ id, producer, sequence }: Activity): string | undefined {
  return id ?? (producer === null ? undefined : `${producer}.${sequence}`);
}

/** The type that users write for a record: `like` turns on, `unlike` turns off. */
export function typeOf({ kind, metric }: Pick<Activity, "kind" | "metric">): string {
  if (kind === "tally" || kind === "on") return metric;
  return kind === "off" ? `un${metric}` : kind;
}

function optionalProblem(field: keyof Activity, value: string | null): string | undefined {
  const problem = value === null ? undefined : nameProblem(value);
  return problem && `${field} ${problem}`;
}

/** Anyone can write to the topic, so decoded records are checked before a stored key is built from them. */
export function activityProblem(record: Activity): string | undefined {
  if (record.time < 0) return "time is before 1970";
  if (record.kind === "cut") return undefined;
  if (record.kind === "malformed" || record.kind === "erased") return "kind is reserved for the archive";
  const subject = subjectProblem(record.subject);
  if (subject) return `subject ${subject}`;
  const name =
    optionalProblem("id", record.id) ??
    optionalProblem("producer", record.producer) ??
    optionalProblem("actor", record.actor) ??
    optionalProblem("member", record.member) ??
    optionalProblem("visitor", record.visitor) ??
    optionalProblem("country", record.country) ??
    optionalProblem("referrer", record.referrer) ??
    optionalProblem("browser", record.browser) ??
    optionalProblem("os", record.os) ??
    optionalProblem("device", record.device);
  if (name) return name;
  if (isPostKind(record.kind)) return postProblem(record);
  if (!isCounted(record)) return undefined;
  const metric = metricProblem(record.metric);
  if (metric) return `metric ${metric}`;
  if (isToggleWord(record) && record.member === null) return "a toggle needs a member";
  if (record.kind !== "balance") return record.amount === 1 ? undefined : "only a balance has an amount other than 1";
  return record.amount >= 0 && record.amount <= MAX_AMOUNT ? undefined : `amount is not between 0 and ${MAX_AMOUNT}`;
}
