import { readdirSync } from "node:fs";
import { join } from "node:path";
import parquet from "parquetjs-lite";

/** Every row of a topic, as a reader that shares nothing with DuckDB sees it through a plain glob. */
export async function readArchive(archiveDir, topic = "activity") {
  const folder = join(archiveDir, topic);
  const rows = [];
  for (const name of readdirSync(folder, { recursive: true }).filter((each) => each.endsWith(".parquet"))) {
    const reader = await parquet.ParquetReader.openFile(join(folder, name));
    // This reader throws when it makes a Date of a dictionary-encoded timestamp, so it is asked for the plain integers.
    for (const column of ["time", "arrived"]) reader.schema.findField(column).originalType = undefined;
    const cursor = reader.getCursor();
    for (let row = await cursor.next(); row; row = await cursor.next()) {
      rows.push({ ...row, offset: Number(row.offset), time: new Date(Number(row.time) / 1000).toJSON() });
    }
    await reader.close();
  }
  return rows.sort((a, b) => a.generation - b.generation || a.partition - b.partition || a.offset - b.offset);
}
