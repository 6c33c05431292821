import { memoize } from "../../core/collections.ts";
import { IMPORTED_VISIT, type PastClicks } from "../../core/ports/past-clicks.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { IS_CORRECTION } from "../archive/archive-rows.ts";
import { archiveAll, type WholeLogPorts } from "../archive/whole-log.ts";
import { RULE_COLUMNS, rules } from "../sql/counting-rules.ts";
import { literal, recordsOrNone } from "../sql/sql-text.ts";
import { isIn } from "../sql/workspace-sql.ts";

const QUESTIONS = {
  balanceTimes: { of: "kind = 'balance'", value: "max(epoch_ms(arrived))" },
  visits: {
    of: `kind = 'tally' AND properties[${literal(IMPORTED_VISIT.property)}] = ${literal(IMPORTED_VISIT.value)}`,
    value: "count(*)",
  },
};
type Question = (typeof QUESTIONS)[keyof PastClicks];

/** For one command. Each answer reads the whole archive when it is first asked for, and is then kept. */
export function pastClicksOf(ports: WholeLogPorts, workspace: WorkspaceId): PastClicks {
  const answer = memoize((question: Question) => bySubject(ports, workspace, question));
  return { balanceTimes: () => answer(QUESTIONS.balanceTimes), visits: () => answer(QUESTIONS.visits) };
}

async function bySubject(ports: WholeLogPorts, workspace: WorkspaceId, { of, value }: Question) {
  const { archive, engine, partitions } = ports;
  await archive.requireUndisputed();
  await archiveAll(ports, ["activity"]);
  const concernedIn = (paths: string[]): string => `
    SELECT ${RULE_COLUMNS} FROM ${recordsOrNone(paths)}
    WHERE ${isIn(workspace)} AND (${of} OR kind = 'reset' OR ${IS_CORRECTION})`;
  const found = new Map<string, number>();
  for (const partition of allPartitions(partitions)) {
    const { sources } = await archive.sources(partition);
    await engine.session(async (session) => {
      await session.run(`CREATE TEMP TABLE concerned AS ${concernedIn([])}`);
      await archive.insertInto(session, "concerned", sources, concernedIn);
      const rows = await session.all<{ subject: string; value: number }>(
        `SELECT subject, ${value} AS value FROM ${rules.fates("concerned")} WHERE fate = 'counted' GROUP BY subject`,
      );
      for (const row of rows) found.set(row.subject, row.value);
    });
  }
  return found;
}
