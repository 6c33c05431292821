import { BadRequest } from "../core/errors.ts";
import { parseUrl } from "../core/parse-url.ts";
import { isWholeNumber } from "../schemas/text.ts";

export type Environment = Record<string, string | undefined>;

/** The `TALLYHOUSE_` variables. An empty one counts as not set. */
export class Variables {
  private readonly environment: Environment;

  constructor(environment: Environment) {
    this.environment = environment;
  }

  text(name: string): string | undefined {
    return this.environment[`TALLYHOUSE_${name}`]?.trim() || undefined;
  }

  /** The value is not repeated in the message, since it may hold a password. */
  checked(name: string, expected: string, isValid: (text: string) => boolean): string | undefined {
    const text = this.text(name);
    if (text === undefined || isValid(text)) return text;
    throw new BadRequest("invalid-setting", `TALLYHOUSE_${name} must be ${expected}.`);
  }

  integer(name: string, min: number, max: number): number | undefined {
    const isValid = (text: string): boolean => isWholeNumber(text, min, max);
    const text = this.checked(name, `a whole number from ${min} to ${max}`, isValid);
    return text === undefined ? undefined : Number(text);
  }

  url(name: string, scheme: string): string {
    const isValid = (text: string): boolean =>
      parseUrl(text) !== undefined && new RegExp(`^${scheme}s?://.`).test(text);
    return this.checked(name, `a URL that starts with ${scheme}:// or ${scheme}s://`, isValid) as string;
  }
}
