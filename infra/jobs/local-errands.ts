import pLimit from "p-limit";
import { ERRANDS_AT_ONCE, type Errands } from "../../core/ports/jobs.ts";

/** Errands in this process's memory. */
export class LocalErrands implements Errands {
  private readonly perform: (name: string) => Promise<void>;
  private readonly limit = pLimit(ERRANDS_AT_ONCE);
  private readonly called = new Set<string>();
  private readonly running = new Map<string, Promise<void>>();
  private isClosed = false;

  constructor(perform: (name: string) => Promise<void>) {
    this.perform = perform;
  }

  call(names: string[]): void {
    for (const name of names) {
      this.called.add(name);
      if (!this.running.has(name) && !this.isClosed)
        this.running.set(
          name,
          this.limit(() => this.run(name)),
        );
    }
  }

  async hasForgotten(): Promise<boolean> {
    return false;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.running.values());
  }

  private async run(name: string): Promise<void> {
    this.called.delete(name);
    if (!this.isClosed) await this.perform(name);
    this.running.delete(name);
    if (this.called.has(name)) this.call([name]);
  }
}
