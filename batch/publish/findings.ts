import type { Difference } from "../../core/audit/runs.ts";

/** All differences are counted, and this many are listed for each partition. */
const MAX_LISTED = 1000;

export class Findings {
  count = 0;
  readonly listed: Difference[] = [];
  liveCompared = true;
  private readonly keep: ((findings: Findings) => Promise<void>) | undefined;

  /** `keep` stores them whenever they have grown. */
  constructor(keep?: (findings: Findings) => Promise<void>) {
    this.keep = keep;
  }

  /** To be awaited before the differences are put right, since nothing can find them after that. */
  async add({ differences, liveCompared = true }: { differences: Difference[]; liveCompared?: boolean }) {
    this.count += differences.length;
    this.listed.push(...differences.slice(0, MAX_LISTED - this.listed.length));
    this.liveCompared &&= liveCompared;
    if (differences.length > 0) await this.keep?.(this);
  }
}
