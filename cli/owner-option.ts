import { Option } from "commander";
import type { ApiKey } from "../core/access/api-keys.ts";
import { nameProblem } from "../schemas/text.ts";
import { textWithout } from "./option-parsers.ts";

/** The user of the key that `serve` makes at its first start. */
const FIRST_USER = "first";

/** `preferred` is what comes before the usual default. */
export const ownerOption = (preferred = ""): Option =>
  new Option("--owner <user>", `default: ${preferred}the only user with an API key, or ${FIRST_USER}`).argParser(
    textWithout(nameProblem),
  );

export function defaultOwner(keys: ApiKey[]): string {
  const [user, ...others] = new Set(keys.filter(({ revokedAt }) => revokedAt === null).map(({ user }) => user));
  return user !== undefined && others.length === 0 ? user : FIRST_USER;
}
