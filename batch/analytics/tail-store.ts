import pLimit from "p-limit";
import type { Engine, Session } from "../sql/engine.ts";
import type { TailLinks } from "./tail-links.ts";
import type { TailPartition } from "./tail-partition.ts";
import { createTailTables } from "./tail-tables.ts";

/** As a multiple of the memory. The disk is the spool's too. */
const MAX_SPILL = 20;

/** What the tables in memory go with. */
export interface View {
  partitions: TailPartition[];
  links: TailLinks;
}

/** A DuckDB of the tail's own. One task at a time writes, and each reader has the tables and the view of one moment. */
export class TailStore {
  view: View | undefined;
  private readonly engine: Engine;
  private readonly created: Promise<void>;
  private readonly atOnce = pLimit(1);
  private readonly running = new Set<Promise<unknown>>();

  constructor(shared: Engine, memoryMb: number) {
    this.engine = shared.separate(memoryMb);
    this.created = this.engine.session(async (session) => {
      await session.run(
        `SET max_temp_directory_size = '${MAX_SPILL * memoryMb}MiB'; SET GLOBAL parquet_metadata_cache = true`,
      );
      await createTailTables(session);
    });
    // Its failure is thrown by each task.
    this.created.catch(() => {});
  }

  /** The task's changes and the view that it gives take effect together, or not at all. */
  write(task: (session: Session) => Promise<View>): Promise<void> {
    return this.session(async (session) => {
      await session.run("BEGIN");
      const view = await task(session);
      await this.atOnce(async () => {
        await session.run("COMMIT");
        this.view = view;
      });
    });
  }

  /** Once there is a view. */
  read<T>(task: (session: Session, view: View) => Promise<T>): Promise<T> {
    return this.session(async (session) => {
      const view = await this.atOnce(async () => {
        // A transaction takes its snapshot of a database at its first look at it.
        await session.run("BEGIN; SELECT 1 FROM tail.corrected LIMIT 1");
        return this.view as View;
      });
      return task(session, view);
    });
  }

  /** Once its tasks have ended. */
  async close(): Promise<void> {
    await Promise.allSettled([this.created, ...this.running]);
    await this.engine.close();
  }

  private session<T>(task: (session: Session) => Promise<T>): Promise<T> {
    const done = this.created.then(() => this.engine.session(task));
    this.running.add(done);
    return done.finally(() => this.running.delete(done));
  }
}
