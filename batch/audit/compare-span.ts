import type { Segment } from "../../schemas/commits.ts";
import { NO_TABLES } from "../job/count-tables.ts";
import { type RunPorts, runJob } from "../job/run-job.ts";
import type { Span } from "../job/span.ts";
import { tableCommits } from "../job/table-commits.ts";
import { verifyFeeds } from "../publish/audit-feeds.ts";
import { Findings } from "../publish/findings.ts";
import type { ViewPorts } from "../publish/made-rows.ts";
import { addGhosts, checkRows } from "./check-rows.ts";

/** Spark's files for a trial are cleared away with this many further commits, if its process has died. */
const COMMITS_AHEAD = 10;

export interface ComparePorts extends RunPorts, ViewPorts {
  partitions: number;
}

export interface Compared {
  events: number;
  findings: Findings;
}

/** Counts a partition from its first record up to a cut, and sets all that is served against that. It changes nothing. */
export async function compareSpan(
  ports: ComparePorts,
  upTo: Omit<Span, "full">,
  segments: Segment[],
): Promise<Compared> {
  const span = { ...upTo, full: true };
  const commits = tableCommits(ports.archive, span.partition);
  const latest = await commits.latest();
  return ports.engine.session(async (session) => {
    const newFolder = () => commits.newFolder({ ...latest, number: latest.number + COMMITS_AHEAD });
    const { output, summary } = await runJob(
      ports,
      { session, newFolder, isTrial: true },
      { span, segments, base: NO_TABLES },
    );
    const findings = new Findings();
    await addGhosts(ports, output);
    for await (const checked of checkRows(ports, output)) await findings.add(checked);
    await verifyFeeds(ports, { session, span, segments }, findings);
    return { events: summary.events, findings };
  });
}
