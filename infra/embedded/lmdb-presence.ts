import type { Database } from "lmdb";
import type { Presence } from "../../core/ports/presence.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { stillRunning, type Term, termOf } from "./terms.ts";

export class LmdbPresence implements Presence {
  private readonly file: LmdbFile;
  /** For each stage, its workers and how long the word of each holds. */
  private readonly stages: Database<[string, Term][], string>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.stages = file.table("workers.v2", { encoding: "json" });
  }

  async announce(stage: string, worker: string, forMs: number): Promise<void> {
    await this.file.write(() => {
      this.stages.putSync(stage, [...this.present(stage).set(worker, termOf(forMs))]);
    });
  }

  leave(stage: string, worker: string): Promise<void> {
    return this.announce(stage, worker, 0);
  }

  async workers(stage: string): Promise<string[]> {
    return this.file.read(() => [...this.present(stage).keys()].sort());
  }

  private present(stage: string): Map<string, Term> {
    const isRunning = stillRunning();
    return new Map(this.stages.get(stage)?.filter(([, term]) => isRunning(term)));
  }
}
