import { BadRequest } from "../../core/errors.ts";
import { parseUrl } from "../../core/parse-url.ts";
import { urlsIn } from "../../infra/server-address.ts";
import { isWholeNumber } from "../../schemas/text.ts";
import { PREFIX, type SettingName } from "./setting-names.ts";

export type Environment = Record<string, string | undefined>;

/** The `TALLYHOUSE_` variables. An empty one counts as not set. */
export class Variables {
  private readonly environment: Environment;

  constructor(environment: Environment) {
    this.environment = environment;
  }

  text(name: SettingName): string | undefined {
    return this.secret(name)?.trim() || undefined;
  }

  /** With any spaces at its ends. */
  secret(name: SettingName): string | undefined {
    return this.environment[`${PREFIX}${name}`] || undefined;
  }

  /** The value is not repeated in the message, since it may hold a password. */
  checked(name: SettingName, expected: string, isValid: (text: string) => boolean): string | undefined {
    const text = this.text(name);
    if (text === undefined || isValid(text)) return text;
    throw new BadRequest("invalid-setting", `${PREFIX}${name} must be ${expected}.`);
  }

  oneOf<T extends string>(name: SettingName, choices: readonly T[]): T | undefined {
    return this.checked(name, `one of ${choices.join(", ")}`, (text) => choices.includes(text as T)) as T | undefined;
  }

  integer(name: SettingName, min: number, max: number): number | undefined {
    const isValid = (text: string): boolean => isWholeNumber(text, min, max);
    const text = this.checked(name, `a whole number from ${min} to ${max}`, isValid);
    return text === undefined ? undefined : Number(text);
  }

  url(name: SettingName, scheme: string): string {
    this.checked(name, "one URL, and not a list", (text) => urlsIn(text).length === 1);
    return this.urls(name, scheme);
  }

  /** One or more, with commas between them. */
  urls(name: SettingName, scheme: string): string {
    const each = (isValid: (url: string) => boolean) => (text: string) => urlsIn(text).every(isValid);
    const isUrl = (url: string): boolean => parseUrl(url) !== undefined && new RegExp(`^${scheme}s?://.`).test(url);
    this.checked(name, "a URL whose user and password are percent-encoded, with %25 for a %", each(hasSoundEscapes));
    return this.checked(name, `a URL that starts with ${scheme}:// or ${scheme}s://`, each(isUrl)) as string;
  }
}

function hasSoundEscapes(text: string): boolean {
  const url = parseUrl(text);
  try {
    decodeURIComponent(`${url?.username}:${url?.password}`);
    return true;
  } catch {
    return false;
  }
}
