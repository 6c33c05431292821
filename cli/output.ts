import { once } from "node:events";
import type { Difference } from "../core/audit/runs.ts";

export const EXIT = { done: 0, attention: 1, usage: 2, failed: 3 } as const;

/** What a command gives: `json` for programs, `text` for people. */
export interface Result {
  json: unknown;
  text: string;
  /** Input was rejected, or a difference was found. */
  needsAttention?: boolean;
}

export async function print(text: string | Buffer): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

/** Control characters in users' text would steer the terminal. */
export function shown(value: unknown): string {
  const text = typeof value === "object" && value !== null ? JSON.stringify(value) : String(value);
  return text.replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Columns of numbers are set to the right. */
export function table(header: string[], rows: unknown[][]): string {
  const cells = [header, ...rows].map((row) => row.map(shown));
  const layout = header.map((_, column) => ({
    width: cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
    isNumeric: rows.some((row) => typeof row[column] === "number"),
  }));
  const line = (row: string[]): string =>
    layout
      .map(({ width, isNumeric }, column) => (row[column] ?? "")[isNumeric ? "padStart" : "padEnd"](width))
      .join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

export function differencesTable(differences: Difference[]): string {
  if (differences.length === 0) return "";
  const rows = differences.map(({ workspace, subject, value, served, correct }) => [
    workspace ? `${subject} (in ${workspace})` : subject,
    value,
    served,
    correct,
  ]);
  return `\n${table(["subject", "value", "served", "correct"], rows)}`;
}
