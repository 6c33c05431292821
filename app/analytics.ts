import { Analyst, ENDLESS_PATIENCE } from "../batch/analytics/analyst.ts";
import type { Analyse } from "../core/ports/analytics.ts";
import type { Installation } from "./installation.ts";

/** For a command, which waits for the whole tail however long that takes. */
export async function withAnalyst<T>(installation: Installation, task: (analyse: Analyse) => Promise<T>): Promise<T> {
  const analyst = new Analyst(installation, installation.settings.analytics);
  try {
    return await task((question) => analyst.ask(question, ENDLESS_PATIENCE));
  } finally {
    await analyst.close();
  }
}
