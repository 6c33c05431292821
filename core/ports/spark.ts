export const SPARK_FAILED = "spark-failed";

/** A Spark SQL session, which runs one statement at a time. Tasks may share it. */
export interface SparkSession {
  /** Where Spark finds the archive. */
  archiveUrl: string;
  /** A statement must be on one line. */
  run(statement: string): Promise<void>;
}

export interface Spark {
  session<T>(task: (session: SparkSession) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
