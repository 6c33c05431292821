import { hash, randomBytes } from "node:crypto";
import { addDays, type Calendar } from "../../core/calendar.ts";
import { HOUR_MS } from "../../core/limits.ts";
import type { SharedValues } from "../../core/ports/shared-values.ts";
import type { Day } from "../../schemas/counts/rows.ts";

/** A day's salt is agreed on this long before the day begins, and is gone about as long after it ends. */
const MARGIN_MS = HOUR_MS;

interface Ports {
  shared: SharedValues;
  calendar: Calendar;
  now: () => number;
}

/** Hashes visitors with a random salt that all edges share for one day. Once it is gone, no hash can be traced. */
export class VisitorSalts {
  private readonly ports: Ports;
  private readonly salts = new Map<Day, string>();

  constructor(ports: Ports) {
    this.ports = ports;
  }

  /** The link's key goes in too, so that nobody can be followed from link to link. */
  hash(time: number, key: string, address: string, userAgent: string): string {
    const salt = this.saltOf(this.ports.calendar.dayOf(time));
    return hash("sha256", `${salt}\n${key}\n${address}\n${userAgent}`).slice(0, 16);
  }

  /** Each edge offers the salt that it has, so a wiped store gets the old one back. */
  async agree(): Promise<void> {
    const { shared, calendar } = this.ports;
    const now = this.ports.now();
    const days = new Set([calendar.dayOf(now), calendar.dayOf(now + MARGIN_MS)]);
    for (const day of this.salts.keys()) if (!days.has(day)) this.salts.delete(day);
    for (const day of days) {
      const keepMs = calendar.startOf(addDays(day, 1)) + MARGIN_MS - now;
      this.salts.set(day, await shared.offer(`salt:${day}`, this.saltOf(day), keepMs));
    }
  }

  private saltOf(day: Day): string {
    const salt = this.salts.get(day) ?? randomBytes(16).toString("base64url");
    this.salts.set(day, salt);
    return salt;
  }
}
