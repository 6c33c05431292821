import { TallyhouseError } from "../core/errors.ts";
import { LogWatch, type WatchPorts } from "../core/log/log-watch.ts";
import type { Reached } from "../core/log/truncation.ts";
import type { Cursor, Fetched, Slice as LogSlice } from "../core/ports/event-log.ts";
import { offsetOf } from "../schemas/log/position.ts";

/** With no records to apply, a processor still checks its place this often, so that a wiped live store is noticed. */
export const IDLE_CHECK_MS = 1000;

export interface Fetch<Slice> extends Omit<Fetched, "slices"> {
  /** When it began. */
  fetchedAt: number;
  slices: Slice[];
}

/** Is shown another stage's fetches. */
export interface Overhearer {
  /** For each fetch. True if it has a record that the overhearer is waiting for, and so should be proved at once. */
  hear(cursors: Cursor[], slices: LogSlice[]): boolean;
  /** For the one that was heard last, if it is proved. */
  prove(fetch: Fetch<LogSlice>): void;
}

/**
 * The loop that follows the activity log. A processor says where a partition goes on, and what a slice of it does. All
 * that is kept in memory is a guess at each checkpoint, which is dropped at any doubt and found again.
 */
export abstract class LogFollower<Checkpoint extends Reached, Slice extends { partition: number }> {
  protected readonly checkpoints = new Map<number, Checkpoint>();
  protected readonly watch: LogWatch;

  constructor(ports: WatchPorts) {
    this.watch = new LogWatch(ports, "activity");
  }

  /** Undefined if it cannot be told yet. */
  protected abstract findCheckpoint(partition: number): Promise<Checkpoint | undefined>;
  protected abstract fetch(cursors: Cursor[], waitMs: number): Promise<Fetch<Slice>>;
  protected abstract take(slice: Slice, checkpoint: Checkpoint, fetch: Fetch<Slice>): Promise<void>;
  protected abstract closeReader(): Promise<void>;

  /** Fetches once and takes what came. One partition's trouble does not hold up the others, and is returned. */
  async step(partitions: number[], waitMs: number): Promise<Map<number, TallyhouseError>> {
    const failures = new Map<number, TallyhouseError>();
    const attempt = (partition: number, work: Promise<void> | undefined) =>
      work?.catch((error) => {
        this.checkpoints.delete(partition);
        if (!(error instanceof TallyhouseError)) throw error;
        failures.set(partition, error);
      });

    const lost = partitions.filter((partition) => !this.checkpoints.has(partition));
    await Promise.all(lost.map((partition) => attempt(partition, this.locate(partition))));
    const cursors = this.cursors(partitions);
    if (cursors.length === 0) return failures;

    // A partition that was just taken up has an old `asOf` until its first fetch.
    const fetch = await this.fetch(cursors, lost.length > 0 ? 0 : waitMs);
    await Promise.all(
      fetch.slices.map((slice) => {
        const checkpoint = this.checkpoints.get(slice.partition);
        return attempt(slice.partition, checkpoint && this.take(slice, checkpoint, fetch));
      }),
    );
    return failures;
  }

  cursors(partitions: number[]): Cursor[] {
    return partitions.flatMap((partition) => {
      const checkpoint = this.checkpoints.get(partition);
      return checkpoint ? [{ partition, offset: offsetOf(checkpoint.position) }] : [];
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.closeReader(), this.watch.close()]);
  }

  protected async locate(partition: number): Promise<void> {
    const found = await this.findCheckpoint(partition);
    this.watch.forget(partition);
    if (found) this.checkpoints.set(partition, found);
  }
}
