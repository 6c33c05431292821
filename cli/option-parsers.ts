import { InvalidArgumentError } from "commander";
import { isWholeNumber } from "../schemas/text.ts";

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (isWholeNumber(text, min, max)) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

/** For the checks of `schemas/text.ts`. */
export function textWithout(problemOf: (text: string) => string | undefined): (text: string) => string {
  return (text) => {
    const problem = problemOf(text);
    if (problem) throw new InvalidArgumentError(`It ${problem}.`);
    return text;
  };
}

export function someOf<T extends string>(choices: readonly T[]): (text: string) => T[] {
  return (text) => {
    const chosen = [...new Set(text.split(",").map((each) => each.trim()))] as T[];
    if (chosen.every((each) => choices.includes(each))) return chosen;
    throw new InvalidArgumentError(`It must be some of ${choices.join(", ")}, with commas between them.`);
  };
}
