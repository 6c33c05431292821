import { createHash } from "node:crypto";
import { groupBy, pushTo } from "../../core/collections.ts";
import { Halt } from "../../core/errors.ts";
import { CLAIM_LEEWAY_MS } from "../../core/limits.ts";
import { type Activity, activity } from "../../schemas/activity.ts";
import type { ArchiveFile } from "../../schemas/archive-layout.ts";
import { AVRO_TYPES } from "../../schemas/avro.ts";
import { frame } from "../../schemas/log/framing.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { duplicatesIn, IS_LATE, resetsIn } from "../sql/counting-sql.ts";
import { literal, recordsIn } from "../sql/sql-text.ts";
import type { Archive } from "./archive.ts";
import { AS_RECORD, IS_RECORD } from "./archive-rows.ts";
import { importCommands } from "./archived-commands.ts";
import { archiveAll, type WholeLogPorts } from "./whole-log.ts";

/**
 * Appends another installation's commands and events to this one's log.
 *
 * The sources' own producers are left behind, since merging partitions would reorder their sequences. The import is one
 * new producer instead, named after the source and numbering its events the same way each time. That lets it resume.
 */
export async function importArchive(ports: WholeLogPorts, source: Archive): Promise<void> {
  await source.requireUndisputed();
  const files = await source.files("activity");
  const chains = [...groupBy(files, (file) => file.partition).values()];
  for (const chain of chains) await source.checkChain(chain, 0);
  const producer = await importerId(ports, source, files);
  const done = await alreadyImported(ports, producer);

  await importCommands(ports, source);
  const schemaId = await ports.codec.schemaId("activity");
  let sequence = 0;
  for (const chain of chains) {
    await forEachPage(ports, await source.paths(chain), async (page) => {
      const byPartition = new Map<number, KeyedRecord[]>();
      for (const event of page) {
        const partition = partitionOf(event.subject, ports.partitions);
        if (++sequence <= (done.get(partition) ?? 0)) continue;
        const body = AVRO_TYPES.activity.toBuffer(activity({ ...event, producer, sequence }));
        pushTo(byPartition, partition, { key: event.subject, value: frame(schemaId, body) });
      }
      await ports.log.append("activity", byPartition);
    });
  }
}

async function importerId({ engine }: WholeLogPorts, source: Archive, files: ArchiveFile[]): Promise<string> {
  const hash = createHash("sha256").update(files.map(({ name }) => name).join("\n"));
  if (files.length > 0) {
    // Two installations can have files of the same names.
    const records = recordsIn(await source.paths(files));
    const sql = `SELECT count(*) AS records, sum(ms)::VARCHAR AS times, min(id) AS id FROM ${records}`;
    hash.update(JSON.stringify(await engine.session((session) => session.all(sql))));
  }
  return `replay-${hash.digest("base64url").slice(0, 12)}`;
}

/** The last sequence that an earlier attempt got into each partition. */
async function alreadyImported(ports: WholeLogPorts, producer: string): Promise<Map<number, number>> {
  await archiveAll(ports, ["activity"]);
  const paths = await ports.archive.activityPaths();
  if (paths.length === 0) return new Map();
  const rows = await ports.engine.session((session) =>
    session.all<{ partition: number; last: number | null }>(`
      SELECT "partition", max("sequence") FILTER (producer = ${literal(producer)}) AS last
      FROM ${recordsIn(paths)} WHERE ${IS_RECORD} GROUP BY ALL`),
  );
  if (rows.length > 0 && rows.every(({ last }) => last === null)) {
    throw new Halt(
      "not-empty",
      "This installation already has events, so it cannot take another's archive. " +
        "Use a new TALLYHOUSE_DATA_DIR, and in cluster mode a new TALLYHOUSE_NAMESPACE too.",
    );
  }
  return new Map(rows.map(({ partition, last }) => [partition, last ?? 0]));
}

/**
 * One source partition's events without their duplicates, in log order. Their arrivals stay behind, so a claim whose clock
 * was ahead gets a time that lets in every event which had arrived soon enough to count.
 */
function forEachPage({ engine }: WholeLogPorts, paths: string[], take: (page: Activity[]) => Promise<void>) {
  return engine.session(async (session) => {
    const all = recordsIn(paths);
    await session.run(`
      CREATE TEMP TABLE duplicates AS FROM ${duplicatesIn(all)};
      CREATE TEMP TABLE claims AS SELECT reset_at AS pos, min(ms) + ${CLAIM_LEEWAY_MS} AS latest
      FROM ${all} JOIN ${resetsIn(`(FROM ${all} ANTI JOIN duplicates USING (pos))`)} USING (subject, metric)
      WHERE claimed_ms IS NOT NULL AND pos > reset_at AND NOT ${IS_LATE} GROUP BY reset_at`);
    for (const path of paths) {
      const records = `(SELECT * REPLACE (least(ms, latest) AS ms) FROM ${recordsIn([path])} LEFT JOIN claims USING (pos))`;
      const sql = `SELECT ${AS_RECORD} FROM ${records} ANTI JOIN duplicates USING (pos) WHERE ${IS_RECORD} ORDER BY pos`;
      for await (const page of session.pages<Activity>(sql)) await take(page);
    }
  });
}
