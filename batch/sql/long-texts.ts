import { appendFileSync, closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Session } from "./engine.ts";

/** DuckDB sorts and joins rows in blocks of a fixed number, so that rows any longer can exhaust its memory. */
export const LONG_TEXT_BYTES = 1024;
/** How much of such text is brought into the heap at a time. */
export const PAGE_BYTES = 8 * 1024 * 1024;

/** Keeps long texts in a file of the session while a query carries only their tickets. */
export class LongTexts {
  private readonly file: number;
  private size = 0;

  constructor({ folder }: Session) {
    this.file = openSync(join(folder, "long-texts"), "w+");
  }

  /** Gives its ticket. */
  put(text: string): string {
    const [at, bytes] = [this.size, Buffer.from(text)];
    appendFileSync(this.file, bytes);
    this.size += bytes.length;
    return `${at} ${bytes.length}`;
  }

  get(ticket: string): string {
    const [at = 0, length = 0] = ticket.split(" ").map(Number);
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.file, bytes, 0, length, at);
    return bytes.toString();
  }

  close(): void {
    closeSync(this.file);
  }
}
