import { createHash } from "node:crypto";
import { inTurns } from "../../core/waiting.ts";
import { isFields, isTooDeep } from "../../producers/events/parse-event.ts";

/** The same for JSON values that differ only in their spacing, or in the order of their fields. */
export async function fingerprint(values: unknown[]): Promise<string> {
  const hash = createHash("sha256");
  // A value that nests too deeply is refused, whatever it holds.
  await inTurns(values, (value) => hash.update(`${isTooDeep(value) ? "" : JSON.stringify(value, withSortedFields)}\n`));
  return hash.digest().toString("base64url", 0, 12);
}

function withSortedFields(_field: string, value: unknown): unknown {
  return isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
