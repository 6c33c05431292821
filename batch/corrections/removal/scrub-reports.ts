import type { Attempt, Difference, PartitionReport } from "../../../core/audit/runs.ts";
import { isPlan } from "../../../schemas/archive-layout.ts";
import { saveJson } from "../../archive/save-json.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { readReport, reportsByRun } from "../../reconcile/runs.ts";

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
