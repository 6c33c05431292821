import { open } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Engine } from "../../batch/sql/engine.ts";
import { parquetToNdjson } from "../../batch/sql/row-files.ts";
import { BadRequest, messageOf } from "../../core/errors.ts";
import type { FileSource } from "../../producers/files/read-file.ts";
import { checkInput, type Input, withInput } from "./input.ts";

const PARQUET_MARK = "PAR1";

/** As `withInput`, and gives a Parquet file as NDJSON. Parquet is read from its end, and so cannot come from a pipe. */
export async function withParquetAsText<T>(
  engine: Engine,
  input: Input,
  task: (source: FileSource) => Promise<T>,
): Promise<T> {
  if (!input.isFile || !(await isParquet(input.file))) return withInput(input, task);
  return engine.session(async (session) => {
    const rows = join(session.folder, "rows.ndjson");
    await parquetToNdjson(session, resolve(input.file), rows).catch((error) => {
      throw new BadRequest("unreadable-file", `Cannot read ${input.file}: ${messageOf(error.cause ?? error)}`);
    });
    return withInput(await checkInput(rows), task);
  });
}

async function isParquet(path: string): Promise<boolean> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(PARQUET_MARK.length)).finally(() => file.close());
  return buffer.toString("latin1") === PARQUET_MARK;
}
