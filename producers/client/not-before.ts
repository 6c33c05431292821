import { MAX_CLOCK_STEP_MS } from "../../core/limits.ts";

/**
 * The time to give a word that follows others. Of two with one time the later in the log stands, so it is enough that
 * times never go back. One that is too far ahead was a mistake, and would misdate every word for as long.
 */
export function notBefore(earlier: number[], now: number): number {
  return Math.max(now, ...earlier.filter((time) => time <= now + MAX_CLOCK_STEP_MS));
}
