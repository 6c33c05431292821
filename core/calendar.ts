import { DateTime, IANAZone } from "luxon";
import { BUCKET_MS, type Day } from "../schemas/counts/rows.ts";
import { DAY_MS, MAX_CLOCK_LEAD_MS, MAX_LAG_MS } from "./limits.ts";

/** About three years of buckets. A zone look-up costs as much as counting a hundred events. */
const MAX_REMEMBERED_BUCKETS = 100_000;

export const bucketOf = (time: number): number => Math.floor(time / BUCKET_MS);
export const utcDay = (time: number): string => new Date(time).toISOString().slice(0, 10);

export function isoTime(time: number): string;
export function isoTime(time: number | null | undefined): string | null;
export function isoTime(time: number | null | undefined): string | null {
  return typeof time === "number" ? new Date(time).toISOString() : null;
}

export const isTimeZone = (name: string): boolean => IANAZone.isValidZone(name);

export function believableTime(time: number, arrivedAt: number): number {
  return time > arrivedAt + MAX_CLOCK_LEAD_MS ? arrivedAt : time;
}

/** An `asOf` from the future says as little: one of the two clocks is wrong. */
export const isBehind = (asOf: number, now: number): boolean => Math.abs(now - asOf) > MAX_LAG_MS;

export function addDays(day: Day, days: number): Day {
  return utcDay(Date.parse(day) + days * DAY_MS);
}

export function daysBetween(first: Day, last: Day): Day[] {
  const days: Day[] = [];
  for (let day = first; day <= last; day = addDays(day, 1)) days.push(day);
  return days;
}

/** Days of the installation's zone. Live and batch both ask here, so they never follow two zone databases. */
export class Calendar {
  readonly timeZone: string;
  private readonly days = new Map<number, Day>();

  constructor(timeZone: string) {
    this.timeZone = timeZone;
  }

  dayOfBucket(bucket: number): Day {
    let day = this.days.get(bucket);
    if (day === undefined) {
      if (this.days.size >= MAX_REMEMBERED_BUCKETS) this.days.clear();
      day = DateTime.fromMillis(bucket * BUCKET_MS, { zone: this.timeZone }).toISODate() as Day;
      this.days.set(bucket, day);
    }
    return day;
  }

  startOf(day: Day): number {
    return DateTime.fromISO(day, { zone: this.timeZone }).toMillis();
  }

  dayOf(time: number): Day {
    return this.dayOfBucket(bucketOf(time));
  }
}
