import { HOUR_MS, MINUTE_MS } from "../../core/limits.ts";
import type { Spark, SparkSession } from "../../core/ports/spark.ts";
import type { RemoteLocation } from "../archive/archive-location.ts";
import { accessTo, urlOf } from "./archive-access.ts";
import { type Launch, SparkProcess } from "./spark-process.ts";

const START = { ms: 3 * MINUTE_MS, late: "it ran no task within 3 minutes. Check that its master has a free worker." };
const STATEMENT = { ms: 6 * HOUR_MS, late: "one statement took over 6 hours." };
/** A start takes tens of seconds, so the jobs of a night share one. Afterwards the cluster gets its cores back. */
const IDLE_MS = MINUTE_MS;

/** What the job's SQL depends on. All else is left to Spark's own configuration. */
const CONFIGURATION = {
  "spark.sql.catalogImplementation": "in-memory",
  "spark.sql.ansi.enabled": "true",
  "spark.sql.ansi.doubleQuotedIdentifiers": "true",
  "spark.sql.parser.escapedStringLiterals": "false",
  "spark.sql.variable.substitute": "false",
  "spark.sql.files.ignoreCorruptFiles": "false",
  "spark.sql.files.ignoreMissingFiles": "false",
  "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
  "spark.sql.cli.print.header": "false",
  "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "true",
};

export interface SparkInstall {
  master: string;
  home: string;
}

/** Spark, through the `spark-sql` of an installation on this machine. `archive` is a folder, or on a server. */
export class SparkSql implements Spark {
  private readonly archive: RemoteLocation | string;
  private readonly launch: Launch;
  private running: { process: SparkProcess; started: Promise<void> } | undefined;
  private users = 0;
  private idle: NodeJS.Timeout | undefined;

  constructor({ master, home }: SparkInstall, archive: RemoteLocation | string) {
    const { configuration, environment } = accessTo(archive);
    const options = Object.entries({ ...CONFIGURATION, ...configuration }).flatMap((pair) => [
      "--conf",
      pair.join("="),
    ]);
    // Spark shows its environment to whoever can see its pages.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TALLYHOUSE_"));
    this.archive = archive;
    this.launch = {
      home,
      args: ["--master", master, "--name", "tallyhouse", ...options],
      environment: { ...Object.fromEntries(inherited), SPARK_HOME: home, ...environment },
    };
  }

  async session<T>(task: (session: SparkSession) => Promise<T>): Promise<T> {
    clearTimeout(this.idle);
    this.users++;
    try {
      const archiveUrl = await urlOf(this.archive);
      if (!this.running || this.running.process.hasEnded) this.running = this.start();
      const { process, started } = this.running;
      await started;
      return await task({ archiveUrl, run: (statement) => process.run(statement, STATEMENT) });
    } finally {
      if (--this.users === 0) this.idle = setTimeout(() => this.close(), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.idle);
    await this.running?.process.close();
  }

  private start() {
    const process = new SparkProcess(this.launch);
    const started = process.run("SELECT count(*) FROM range(2)", START).catch(async (error) => {
      await process.close();
      throw error;
    });
    return { process, started };
  }
}
