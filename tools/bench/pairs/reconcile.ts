import { type Installation, install } from "../../../app/installation.ts";
import { catalogued } from "../../../batch/archive/catalog.ts";
import { NO_TABLES } from "../../../batch/job/count-tables.ts";
import { runJob } from "../../../batch/job/run-job.ts";
import type { Span } from "../../../batch/job/span.ts";
import { tableCommits } from "../../../batch/job/table-commits.ts";
import { IS_TOTALS_ROW, pagesOf } from "../../../batch/publish/made-rows.ts";
import { makeCut } from "../../../batch/reconcile/cut.ts";
import { sum } from "../../../core/collections.ts";
import { sideBySide } from "../../../core/side-by-side.ts";
import { botsCell, subjectOfRow, totalCell } from "../../../schemas/counts/rows.ts";
import { decodeCells } from "../../../schemas/history-values.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { checkTotals } from "../check-counts.ts";
import { clicksOf, sendTraffic } from "../fill-log.ts";
import { withStores } from "../open.ts";
import { GROUPINGS, groupWithDuckdb } from "../peers/duckdb.ts";
import { type Bench, inRounds, secondsOf } from "../rounds.ts";
import { archiveOf } from "../stages.ts";
import type { Expected } from "../traffic.ts";

const [OURS, TOTALS, CELLS] = ["the SQL job", "one query for totals", "one query for all cells"];
const TOTAL_CELLS = [totalCell("click"), botsCell("click")];

/** From the archive's files to the tables, and to the text of every row, without the stores. */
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
        await sideBySide(spans, installation.engine.jobsAtOnce, (span) => addTotals(installation, span, totals));
      });
      checkTotals("The job", totals, expected);
      const query = (groupings: string[]) => groupWithDuckdb(archiveOf(env), groupings, bench.events, expected);
      return {
        [OURS]: { perSecond: bench.events / seconds },
        [TOTALS]: await query(GROUPINGS.totals),
        [CELLS]: await query(GROUPINGS.cells),
      };
    });
  });
}

async function addTotals(installation: Installation, span: Span, totals: Map<string, number>): Promise<void> {
  const commits = tableCommits(installation.archive, span.partition);
  const [base, segments] = [await commits.latest(), await catalogued(installation, span.partition)];
  await installation.engine.session(async (session) => {
    const place = { session, newFolder: () => commits.newFolder(base), isTrial: true };
    const { output } = await runJob(installation, place, { span, segments, base: NO_TABLES });
    for await (const page of pagesOf(output, IS_TOTALS_ROW, ["name", "value"])) {
      for (const { name, value } of page) {
        const cells = decodeCells(value);
        totals.set(subjectOfRow(name), sum(TOTAL_CELLS.map((cell) => cells.get(cell) ?? 0)));
      }
    }
  });
}
