import { createHmac } from "node:crypto";
import { linkSubject } from "../../schemas/links/link.ts";
import { nameProblem } from "../../schemas/text.ts";
import { MAX_ALIAS_LENGTH } from "../limits.ts";

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const KEY_LENGTH = 7;

/** The service's own paths, and room for more: a name cannot be taken back once somebody has it as an alias. */
const RESERVED =
  /^(v\d|healthz|readyz|metrics|openapi\.json|robots\.txt|favicon\.ico|api|admin|assets|dashboard|docs|login|logout|static|status)$/i;

export const isReserved = (segment: string): boolean => RESERVED.test(segment);

/** The end of a sentence that starts with "alias", or undefined if it is fine. */
export function aliasProblem(alias: string): string | undefined {
  const stray = /[^\w-]/u.exec(alias)?.[0];
  if (stray !== undefined) return `may have only A-Z, a-z, 0-9, _ and -, and not ${JSON.stringify(stray)}`;
  if (alias.length < 1 || alias.length > MAX_ALIAS_LENGTH) return `must have 1 to ${MAX_ALIAS_LENGTH} characters`;
  return importedKeyProblem(alias);
}

/** As `aliasProblem`, for a key that is in use elsewhere: any will do that a visitor's request can bring to the edge. */
export function importedKeyProblem(key: string): string | undefined {
  const segments = key.split("/");
  if (segments.some((segment) => /^\.{0,2}$/.test(segment))) return "has a part that is empty or only dots";
  return isReserved(segments[0] as string) ? "is reserved for the service's own paths" : nameProblem(linkSubject(key));
}

/** Random to whoever lacks the seed, and the same again for a request that is retried. */
export function drawKey(seed: Buffer, draw: string): string {
  const bytes = createHmac("sha256", seed).update(draw).digest();
  // Four bytes to a character leave no bias that could be measured.
  const key = Array.from({ length: KEY_LENGTH }, (_, at) => BASE62[bytes.readUInt32BE(at * 4) % BASE62.length]).join(
    "",
  );
  return isReserved(key) ? drawKey(bytes, draw) : key;
}
