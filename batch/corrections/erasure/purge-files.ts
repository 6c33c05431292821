import type { Attempt, Difference, PartitionReport } from "../../../core/audit/runs.ts";
import { isPlan, snapshotFolder } from "../../../schemas/archive-layout.ts";
import { userSubject } from "../../../schemas/feeds/post.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { saveJson } from "../../archive/save-json.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { readReport, reportsByRun } from "../../reconcile/runs.ts";
import { literal, readParquet } from "../../sql/sql-text.ts";
import { type Erasure, journalIn } from "./erasures.ts";
import { mentions } from "./scrub.ts";

/** A snapshot is only a shortcut, and the next run makes another from the rewritten files. */
export async function removeSnapshots({ archive, engine, partitions }: WholeLogPorts, erasure: Erasure): Promise<void> {
  const { actor } = erasure;
  const withdrawn = `SELECT (subject, metric, member) FROM ${await journalIn(archive.store, erasure)} WHERE change = 'words'`;
  for (const partition of allPartitions(partitions)) {
    for (const name of await archive.store.list(snapshotFolder(partition))) {
      const sql = `SELECT 1 FROM ${readParquet([await archive.store.localPath(name)])}
        WHERE member = ${literal(actor)} OR subject = ${literal(userSubject(actor))}
          OR (subject, metric, member) IN (${withdrawn}) LIMIT 1`;
      if ((await engine.session((session) => session.all(sql))).length > 0) await archive.store.remove(name);
    }
  }
}

/** Takes the corrections that name the person off the lists of the drift reports. Their figures stay. */
export async function scrubReports({ archive: { store }, engine }: WholeLogPorts, actor: string): Promise<void> {
  const namesThem = ({ subject, value }: Difference): boolean =>
    [`@${actor}`, userSubject(actor)].includes(subject) ||
    [actor, userSubject(actor)].some((name) => value.endsWith(` ${name}`)) ||
    mentions(value.split(" comment ")[1] ?? "", actor);
  for (const name of (await reportsByRun(store)).flatMap(([, names]) => names)) {
    if (isPlan(name)) continue;
    const report = await readReport<Attempt | PartitionReport>(store, name);
    if (!report.corrections.some(namesThem)) continue;
    const corrections = report.corrections.filter((each) => !namesThem(each));
    await saveJson(engine, { ...report, corrections }, (file) => store.replace(name, file));
  }
}
