import { catchUp } from "../../../app/catch-up.ts";
import { checkCounts } from "../check-counts.ts";
import { withDeployment } from "../deployment.ts";
import { createInBulk } from "../links.ts";
import { type Latencies, type Load, runLoad } from "../load.ts";
import { peakMb } from "../peak-memory.ts";
import { withLoggingNginx } from "../peers/logging-nginx.ts";
import { type Bench, type Figures, inRounds } from "../rounds.ts";
import { DISTINCT_VISITS, visits } from "../visits.ts";

const CONNECTIONS = { "long-tail": 64, "hot-key": 50 };
const PAIRS = {
  redirects: ["bare 302s", "nginx with a log"],
  "redirects at half that rate": ["bare 302s at the same"],
};

/** A rate counts the time until the last click is counted, so a backlog is no gain. */
export function measureRedirects(bench: Bench): Promise<void> {
  const { seconds, subjects, isQuick } = bench;
  const env = bench.installation();
  const connections = CONNECTIONS[bench.shape];
  return withDeployment(bench.mode, env, async (deployment) => {
    const { installation, edge, start } = deployment;
    const keys = await createInBulk({ ...deployment, report() {} }, subjects);
    const { next, expected } = visits(keys.slice(0, subjects));
    const load = (more: Partial<Load>): Promise<Latencies> =>
      runLoad({ port: edge.port, connections, seconds, status: 302, next, ...more });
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
    await counted({ seconds: Number.POSITIVE_INFINITY, requests: DISTINCT_VISITS });

    const peer = { port: (await start("tools/bench/peers/bare-redirect")).port, next: visits(keys).next };
    await load({ ...peer, seconds: 1 });
    async function round(nginxPort?: number): Promise<Record<string, Figures>> {
      const figures: Record<string, Figures> = { "bare 302s": await load(peer) };
      const full = await counted();
      figures.redirects = { ...full, peakMb: peakMb(edge.pid) };
      if (!nginxPort) return figures;
      const rate = full.perSecond / 2;
      figures["redirects at half that rate"] = { ...(await load({ rate })), isSteady: true };
      await catchUp(installation);
      figures["bare 302s at the same"] = await load({ ...peer, rate });
      figures["nginx with a log"] = await load({ ...peer, port: nginxPort });
      return figures;
    }
    if (isQuick) await inRounds(bench, PAIRS, round);
    else
      await withLoggingNginx(`${env.TALLYHOUSE_DATA_DIR}-nginx`, (port) => inRounds(bench, PAIRS, () => round(port)));
    await checkCounts(installation, expected);
  });
}
