import { unlessOutage } from "../../core/errors.ts";
import type { Spark } from "../../core/ports/spark.ts";
import type { Archive } from "../archive/archive.ts";
import type { Engine, Session } from "../sql/engine.ts";
import { DuckdbJob } from "./duckdb-job.ts";
import type { Job } from "./job.ts";
import { SparkJob } from "./spark-job.ts";

export interface JobPorts {
  archive: Archive;
  engine: Engine;
  /** Undefined for DuckDB in this process. */
  spark: Spark | undefined;
}

export interface JobPlace {
  session: Session;
  /** Gives a folder of the archive for one write. */
  newFolder(): string;
  /** Nothing that the job writes is to be committed. */
  isTrial: boolean;
}

export function withJob<T>(ports: JobPorts, place: JobPlace, task: (job: Job) => Promise<T>): Promise<T> {
  const { archive, engine, spark } = ports;
  const { session, newFolder, isTrial } = place;
  if (!spark) {
    const job = new DuckdbJob(session, archive, engine.rowsPerStep, isTrial ? undefined : newFolder);
    return task(job).finally(() => job.endStep());
  }
  return spark.session(async (open) => {
    const job = new SparkJob({ spark: open, session, archive, newFolder });
    try {
      return await task(job);
    } finally {
      await unlessOutage(job.dropViews());
      if (isTrial) await unlessOutage(job.removeFiles());
    }
  });
}
