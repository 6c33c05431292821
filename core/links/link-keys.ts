import { createHmac } from "node:crypto";
import { linkSubject } from "../../schemas/links/link-names.ts";
import { nameProblem, quoted } from "../../schemas/text.ts";

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const KEY_LENGTH = 7;

/** The service's own paths, and room for more: a name cannot be taken back once somebody has it as an alias. */
const RESERVED =
  /^(v\d|healthz|readyz|metrics|openapi\.json|robots\.txt|favicon\.ico|api|admin|assets|dashboard|docs|login|logout|static|status)$/i;

export const isReserved = (segment: string): boolean => RESERVED.test(segment);

/** Letters and digits of any script, but for those that cannot be seen. */
const STRAY_IN_ALIAS = /[^\p{L}\p{M}\p{Nd}_.-]|\p{Default_Ignorable_Code_Point}/u;

/** The one spelling under which a key is stored on a domain. */
export function normalKey(key: string, { ignoreCase }: { ignoreCase: boolean }): string {
  return (ignoreCase ? key.toLowerCase() : key).normalize("NFC");
}

/** For a normal key. The end of a sentence that starts with "alias", or undefined if it is fine. */
export function aliasProblem(alias: string, maxLength: number): string | undefined {
  const stray = STRAY_IN_ALIAS.exec(alias)?.[0];
  if (stray !== undefined) return `may have only letters, digits, _, - and dots, and not ${quoted(stray)}`;
  const { length } = [...alias];
  if (length < 1 || length > maxLength) return `must have 1 to ${maxLength} characters`;
  // It would take the visitors of another link that stands at the end of a sentence.
  return alias.endsWith(".") ? "may not end in a dot" : importedKeyProblem(alias);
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
