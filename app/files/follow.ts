import { messageOf, Outage } from "../../core/errors.ts";
import { retrying } from "../../core/retry.ts";
import { pause } from "../../core/waiting.ts";
import { Follower } from "../../producers/files/follower.ts";
import type { IngestCounts, IngestOptions, IngestPorts } from "../../producers/files/ingest.ts";
import { catchUp } from "../catch-up.ts";
import type { Installation } from "../installation.ts";

const POLL_MS = 250;
const RETRY_MS = 2000;

export interface Following {
  files: string[];
  optionsFor(file: string): IngestOptions;
  counts: IngestCounts;
  signal: AbortSignal;
}

/** Ingests and counts what is added to the files, until the signal aborts. While a store is down, the files wait. */
export async function follow(
  installation: Installation & IngestPorts,
  { files, optionsFor, counts, signal }: Following,
): Promise<void> {
  function pauseAfter(error: unknown): number | undefined {
    if (!(error instanceof Outage) || signal.aborted) return undefined;
    installation.logger.warn({ code: error.code }, `${messageOf(error)} Trying again.`);
    return RETRY_MS;
  }
  const patiently = (task: () => Promise<void>): Promise<void> => retrying(task, { pauseAfter, signal });

  const shipper = { drain: () => patiently(() => installation.shipper.drain()) };
  const followers = files.map((file) => new Follower(file, { ...installation, shipper }, optionsFor, counts));
  try {
    for (let counted = -1, isLast = false; !isLast; ) {
      // One more step after the signal takes what was written before it.
      isLast = signal.aborted;
      let hasMore = false;
      for (const follower of followers) hasMore = (await follower.step()) || hasMore;
      if (counted !== counts.accepted) await patiently(() => catchUp(installation));
      counted = counts.accepted;
      if (!hasMore) await pause(POLL_MS, signal);
    }
  } finally {
    await Promise.all(followers.map((follower) => follower.close()));
  }
}
