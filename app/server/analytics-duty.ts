import { Analyst } from "../../batch/analytics/analyst.ts";
import { BadRequest, Outage, TallyhouseError } from "../../core/errors.ts";
import type { Analysis, Question } from "../../core/ports/analytics.ts";
import type { Installation } from "../installation.ts";
import type { Supervisor } from "./supervisor.ts";

const KEEP_UP_MS = 1000;

/** An error loses its class on the way between processes. */
export type Outcome =
  { analysis: Analysis } | { failure: { code: string; message: string; isBadRequest: boolean } } | { bug: string };

/** A server that is there for analytics keeps its tail at all times. Any other keeps it while it is asked. */
export function runAnalytics(installation: Installation, supervisor: Supervisor, isDedicated: boolean) {
  const analyst = new Analyst(installation, installation.settings.analytics);
  supervisor.repeat("analytics", () => analyst.keepUp({ evenIfIdle: isDedicated }), KEEP_UP_MS);
  // Without waiting for a tail that is still being loaded.
  const stopped = new Promise((resolve) => supervisor.signal.addEventListener("abort", resolve));
  supervisor.watch(
    "analytics queries",
    stopped.then(() => analyst.close()),
  );
  return (question: Question): Promise<Outcome> =>
    analyst.ask(question).then(
      (analysis) => ({ analysis }),
      (error) =>
        error instanceof TallyhouseError
          ? { failure: { code: error.code, message: error.message, isBadRequest: error instanceof BadRequest } }
          : { bug: String(error?.stack) },
    );
}

export function analysisIn(outcome: Outcome): Analysis {
  if ("analysis" in outcome) return outcome.analysis;
  if ("bug" in outcome) throw new Error(outcome.bug);
  const { code, message, isBadRequest } = outcome.failure;
  throw new (isBadRequest ? BadRequest : Outage)(code, message);
}
