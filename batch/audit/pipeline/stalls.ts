import { CronExpressionParser } from "cron-parser";
import { HOUR_MS, MAX_LAG_MS } from "../../../core/limits.ts";
import { type PipelineState, STAGES, type Stage } from "../../../core/ports/pipeline.ts";

/** A file is due when its first record is an hour old. */
const MAX_ARCHIVE_LAG_MS = 2 * HOUR_MS;
/** From when a run is due. */
const MAX_RUN_MS = 6 * HOUR_MS;

export interface Staffing {
  /** Whether any server runs, any with the role `api`, and any with the role `processor`. */
  hasServer: boolean;
  hasApi: boolean;
  hasProcessor: boolean;
  schedule: { cron: string; timeZone: string };
}

const NO_PROCESSOR =
  "A server answers requests, and no processor counts them. Run `tallyhouse serve --role processor`.";
const MENDS: Record<Stage, string> = {
  counts: "Run `tallyhouse serve --role processor`, or read the log of the one that runs.",
  feeds: "Run `tallyhouse serve --role processor`, or read the log of the one that runs.",
  archive: "Run `tallyhouse serve --role archiver`, or read the log of the one that runs.",
  reconcile: "Run `tallyhouse reconcile`, and keep a server with the role `batch` running.",
};

/**
 * The stages that have stopped or fallen too far behind, each with what to run. Without a server, commands bring counts
 * and feeds up to date as they read them, and an embedded log can wait for the batch stages for as long as it likes.
 */
export function stalls({ at, mode, stages }: PipelineState, staffing: Staffing): string[] {
  const { hasServer, hasApi, hasProcessor, schedule } = staffing;
  const hasLag = (stage: Stage): boolean => (stages[stage].lag ?? 0) > 0;
  function isLate(stage: Stage, deadline: (asOf: number) => number): boolean {
    const { asOf } = stages[stage];
    return asOf === null ? hasLag(stage) : Date.parse(at) > deadline(Date.parse(asOf));
  }
  // Answers age even while nothing is sent, since only a processor can say that nothing was.
  const isLiveLate = (stage: Stage): boolean => (hasLag(stage) || hasApi) && isLate(stage, (asOf) => asOf + MAX_LAG_MS);
  const isBatchLate = (stage: Stage, deadline: (asOf: number) => number): boolean =>
    (hasServer || mode === "cluster") && hasLag(stage) && isLate(stage, deadline);
  const nextRun = (currentDate: number): number =>
    CronExpressionParser.parse(schedule.cron, { tz: schedule.timeZone, currentDate }).next().getTime();

  const late: Record<Stage, boolean> = {
    counts: isLiveLate("counts"),
    feeds: hasServer && isLiveLate("feeds"),
    archive: isBatchLate("archive", (asOf) => asOf + MAX_ARCHIVE_LAG_MS),
    reconcile: isBatchLate("reconcile", (asOf) => nextRun(asOf) + MAX_RUN_MS),
  };
  const stalled = STAGES.filter((stage) => late[stage]).map((stage) => {
    const { asOf } = stages[stage];
    return `The ${stage} stage ${asOf ? `is stalled at ${asOf}` : "has not caught up with the log"}. ${MENDS[stage]}`;
  });
  return hasApi && !hasProcessor ? [NO_PROCESSOR, ...stalled] : stalled;
}
