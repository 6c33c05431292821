import { Halt, STORE_UNFIT, TallyhouseError } from "../../../core/errors.ts";
import { pause } from "../../../core/waiting.ts";

/** Their messages name no path. Any other failure's may, and only its code is shown. */
const SHOWN_CODES = new Set(["log-recreated", "partitions-changed", "report-damaged", "batch-memory", STORE_UNFIT]);

/** What one reading of the pipeline has to go by. */
export interface Sample {
  /** For each source. */
  withinMs: number;
  problems: Set<string>;
}

/** One question to a store. While the store hangs, later readings join the open call and add none. */
export class Source<T> {
  private readonly name: string;
  private running: Promise<T> | undefined;

  /** `name` starts a sentence. */
  constructor(name: string) {
    this.name = name;
  }

  /** Undefined if there is no answer in time, and the reading has the cause. */
  async ask({ withinMs, problems }: Sample, question: () => Promise<T>): Promise<T | undefined> {
    this.running ??= question().finally(() => {
      this.running = undefined;
    });
    const answered = new AbortController();
    try {
      const answer = await Promise.race([this.running.then((value) => ({ value })), pause(withinMs, answered.signal)]);
      if (!answer) problems.add(`${this.name} has not answered within ${withinMs / 1000} s.`);
      return answer?.value;
    } catch (error) {
      if (!(error instanceof TallyhouseError)) throw error;
      const fault = error instanceof Halt ? "needs repair" : "is not available";
      problems.add(SHOWN_CODES.has(error.code) ? error.message : `${this.name} ${fault} (${error.code}).`);
      return undefined;
    } finally {
      answered.abort();
    }
  }

  async settled(): Promise<void> {
    await this.running?.catch(() => {});
  }
}
