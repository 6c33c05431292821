import { moveCheckpoint, type Progress } from "../../core/commands/command-progress.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { oneAtATime } from "../../core/waiting.ts";

const MAX_OPEN_BATCHES = 8;

/** Moves history's checkpoint after the commands that one processor has decided, while that goes on to the next. */
export class Checkpointer {
  /** Up to where the commands are decided. */
  decided: Progress;
  /** What history has, at least. */
  vouched: Progress;
  /** Resolves once history has what is decided by now. After one failure every call fails. */
  readonly settle = oneAtATime(() => this.write());
  private readonly history: HistoryStore;
  /** What the commands between the two have read or written, batch by batch. */
  private open: { names: Set<string>; checkpoint: number }[] = [];
  private failure: { error: unknown } | undefined;

  constructor(history: HistoryStore, progress: Progress) {
    this.history = history;
    this.decided = progress;
    this.vouched = progress;
  }

  /** History can prove to have only the rows from before its checkpoint, so whatever needs a later one waits for that. */
  async makeWayFor(names: Set<string>): Promise<void> {
    const clashes = this.open.some((batch) => [...names].some((name) => batch.names.has(name)));
    if (clashes || this.failure || this.open.length >= MAX_OPEN_BATCHES) await this.settle();
  }

  advance(decided: Progress, names: Set<string>): void {
    this.decided = decided;
    this.open.push({ names, checkpoint: decided.checkpoint });
    // A failure is thrown by the next call that waits.
    this.settle().catch(() => {});
  }

  private async write(): Promise<void> {
    const { decided, vouched } = this;
    if (this.failure) throw this.failure.error;
    if (decided === vouched) return;
    await moveCheckpoint(this.history, vouched, decided).catch((error) => {
      this.failure = { error };
      throw error;
    });
    this.vouched = decided;
    this.open = this.open.filter(({ checkpoint }) => checkpoint > decided.checkpoint);
  }
}
