import { type Installation, install } from "../../../app/installation.ts";
import { makeCut } from "../../../batch/reconcile/cut.ts";
import { gatherFacts } from "../../../batch/reconcile/gather-facts.ts";
import { recompute } from "../../../batch/reconcile/recompute.ts";
import type { Span } from "../../../batch/reconcile/survey.ts";
import { sum } from "../../../core/collections.ts";
import { botsCell, rowKind, subjectOfRow, totalCell } from "../../../schemas/counts/rows.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { checkTotals } from "../check-counts.ts";
import { clicksOf, sendTraffic } from "../fill-log.ts";
import { withStores } from "../open.ts";
import { GROUPINGS, groupWithDuckdb } from "../peers/duckdb.ts";
import { type Bench, inRounds, secondsOf } from "../rounds.ts";
import { archiveOf } from "../stages.ts";
import type { Expected } from "../traffic.ts";

const [OURS, TOTALS, CELLS] = ["full reconcile, up to publishing", "one query for totals", "one query for all cells"];
const TOTAL_CELLS = [totalCell("click"), botsCell("click")];

/** From the archive's files to every cell of every row in this process, without the stores. */
export function measureReconcile(bench: Bench): Promise<void> {
  const env = bench.installation();
  return withStores(env, async (foundation) => {
    const installation = await install(foundation);
    const expected: Expected = new Map();
    await sendTraffic(installation, clicksOf(bench), expected);
    const spans: Span[] = [];
    for (const partition of allPartitions(installation.partitions)) {
      const { cut } = await makeCut(installation, partition, { acceptNewLog: false });
      spans.push({ partition, floor: 0, cut, full: true });
    }
    await inRounds(bench, { [OURS]: [TOTALS, CELLS] }, async () => {
      const totals = new Map<string, number>();
      const seconds = await secondsOf(async () => {
        for (const span of spans) await addTotals(installation, span, totals);
      });
      checkTotals("Reconcile", totals, expected);
      const query = (groupings: string[]) => groupWithDuckdb(archiveOf(env), groupings, bench.events, expected);
      return {
        [OURS]: { perSecond: bench.events / seconds },
        [TOTALS]: await query(GROUPINGS.totals),
        [CELLS]: await query(GROUPINGS.cells),
      };
    });
  });
}

function addTotals({ engine, archive, calendar }: Installation, span: Span, totals: Map<string, number>) {
  return engine.session(async (session) => {
    const facts = await gatherFacts(session, archive, calendar, span);
    for await (const page of recompute(session, facts, (async function* () {})())) {
      for (const { row, parts } of page.filter(({ row }) => rowKind(row) === "totals")) {
        totals.set(subjectOfRow(row), sum(parts.map(({ cell, count }) => (TOTAL_CELLS.includes(cell) ? count : 0))));
      }
    }
  });
}
