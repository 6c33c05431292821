import { addGhosts, checkRows } from "../audit/check-rows.ts";
import { findDrift, findStrayCounts } from "../audit/drift.ts";
import type { Output } from "../job/history-rows.ts";
import type { JobResult } from "../job/run-job.ts";
import type { Findings } from "./findings.ts";
import { addUnmade, IS_DUE, namesInHistory, type ViewPorts } from "./made-rows.ts";
import { publishRows } from "./publish-rows.ts";

/** Brings history's counts up to a job's cut, and notes what was served otherwise. A blind run, which is full, notes nothing. */
export async function publish(
  ports: ViewPorts,
  { output, checked }: JobResult,
  findings: Findings,
  { isBlind }: { isBlind: boolean },
): Promise<void> {
  const { span, followsFloor } = output;
  if (isBlind) {
    await addUnmade(output, namesInHistory(ports, span));
    return publishRows(ports, output, "true");
  }
  if (span.full) await addGhosts(ports, output);
  if (!followsFloor) await repair(ports, output, findings);
  await publishRows(ports, output, IS_DUE);
  if (followsFloor) await findDrift(ports, output, findings);
  if (!span.full) await findStrayCounts(ports, output, findings);
  if (checked) await repair(ports, checked, findings);
}

async function repair(ports: ViewPorts, output: Output, findings: Findings): Promise<void> {
  for await (const checked of checkRows(ports, output)) {
    await findings.add(checked);
    if (checked.repairs.length > 0) await ports.history.put(checked.repairs);
  }
}
