import type { Database } from "lmdb";
import type { Presence } from "../../core/ports/presence.ts";
import type { LmdbFile } from "./lmdb-file.ts";

export class LmdbPresence implements Presence {
  private readonly file: LmdbFile;
  /** For each stage, its workers and when the word of each runs out. */
  private readonly stages: Database<[string, number][], string>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.stages = file.table("workers.v1", { encoding: "json" });
  }

  async announce(stage: string, worker: string, forMs: number): Promise<void> {
    await this.file.write(() => {
      this.stages.putSync(stage, [...this.present(stage).set(worker, Date.now() + forMs)]);
    });
  }

  leave(stage: string, worker: string): Promise<void> {
    return this.announce(stage, worker, 0);
  }

  async workers(stage: string): Promise<string[]> {
    return this.file.read(() => [...this.present(stage).keys()].sort());
  }

  private present(stage: string): Map<string, number> {
    return new Map(this.stages.get(stage)?.filter(([, until]) => until > Date.now()));
  }
}
