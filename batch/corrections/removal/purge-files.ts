import type { Attempt, Difference, PartitionReport } from "../../../core/audit/runs.ts";
import { isPlan, snapshotFolder } from "../../../schemas/archive-layout.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { saveJson } from "../../archive/save-json.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { readReport, reportsByRun } from "../../reconcile/runs.ts";
import { readParquet } from "../../sql/sql-text.ts";

/** A snapshot is only a shortcut, and the next run makes another from the rewritten files. `isWord` is SQL. */
export async function removeSnapshots({ archive, engine, partitions }: WholeLogPorts, isWord: string): Promise<void> {
  for (const partition of allPartitions(partitions)) {
    for (const name of await archive.store.list(snapshotFolder(partition))) {
      const sql = `SELECT 1 FROM ${readParquet([await archive.store.localPath(name)])} WHERE ${isWord} LIMIT 1`;
      if ((await engine.session((session) => session.all(sql))).length > 0) await archive.store.remove(name);
    }
  }
}

/** Takes the corrections that name what is removed off the lists of the drift reports. Their figures stay. */
export async function scrubReports(
  { archive: { store }, engine }: WholeLogPorts,
  namesThem: (difference: Difference) => boolean,
): Promise<void> {
  for (const name of (await reportsByRun(store)).flatMap(([, names]) => names)) {
    if (isPlan(name)) continue;
    const report = await readReport<Attempt | PartitionReport>(store, name);
    if (!report.corrections.some(namesThem)) continue;
    const corrections = report.corrections.filter((each) => !namesThem(each));
    await saveJson(engine, { ...report, corrections }, (file) => store.replace(name, file));
  }
}
