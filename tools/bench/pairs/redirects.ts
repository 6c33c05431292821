import { catchUp } from "../../../app/catch-up.ts";
import { checkCounts } from "../check-counts.ts";
import { withDeployment } from "../deployment.ts";
import { createInBulk } from "../links.ts";
import { type Latencies, type Load, runLoad } from "../load.ts";
import { withLoggingNginx } from "../peers/logging-nginx.ts";
import { type Bench, inRounds } from "../rounds.ts";
import { DISTINCT_VISITS, visits } from "../visits.ts";

/** The more there are, the more clicks share a write to the spool. */
const [FEW, MANY] = [64, 256];

/** One edge and one processor. A rate counts the time until the last click is counted, so a backlog is no gain. */
export function measureRedirects(bench: Bench): Promise<void> {
  const { seconds } = bench;
  const env = bench.installation();
  return withDeployment(bench.mode, env, async (deployment) => {
    const { installation, edge, start } = deployment;
    const keys = await createInBulk({ ...deployment, report() {} }, bench.subjects);
    const { next, expected } = visits(keys.slice(0, bench.subjects));
    const load = (more: Partial<Load>): Promise<Latencies> =>
      runLoad({ port: edge.port, connections: FEW, seconds, status: 302, next, ...more });
    const counted = async (terms: Partial<Load> = {}): Promise<Latencies> => {
      const measured = await load(terms);
      const endedAt = performance.now();
      await catchUp(installation);
      return {
        ...measured,
        perSecond: (measured.perSecond * seconds) / (seconds + (performance.now() - endedAt) / 1000),
      };
    };
    // Until the edge has every link of the cycle in memory.
    for (let warmed = 0; warmed < DISTINCT_VISITS; ) warmed += (await counted()).perSecond * seconds;

    const bare = await start("tools/bench/peers/bare-redirect");
    const uncounted = visits(keys).next;
    const pairs = {
      [`redirects, ${FEW} connections`]: [`bare 302s, ${FEW}`, `nginx with a log, ${FEW}`],
      [`redirects, ${MANY} connections`]: [`bare 302s, ${MANY}`],
    };
    await withLoggingNginx(`${env.TALLYHOUSE_DATA_DIR}-nginx`, (nginxPort) =>
      inRounds(bench, pairs, async () => {
        const round: Record<string, Latencies> = {};
        round[`nginx with a log, ${FEW}`] = await load({ port: nginxPort, next: uncounted });
        for (const connections of [FEW, MANY]) {
          round[`bare 302s, ${connections}`] = await load({ port: bare.port, next: uncounted, connections });
          round[`redirects, ${connections} connections`] = await counted({ connections });
        }
        return round;
      }),
    );
    await checkCounts(installation, expected);
  });
}
