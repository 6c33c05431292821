import type { Command } from "commander";
import { MAX_ALLOWANCE } from "../core/limits.ts";
import { wholeNumber } from "./option-parsers.ts";

/** For a key or a workspace. `whose` starts each description. */
export const withAllowances = (command: Command, whose: string): Command =>
  command
    .option("--requests-per-minute <number>", `${whose} rate limit`, wholeNumber(0, MAX_ALLOWANCE))
    .option("--links-per-day <number>", `${whose} quota of new links`, wholeNumber(0, MAX_ALLOWANCE));
