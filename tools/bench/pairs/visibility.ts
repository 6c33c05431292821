import { catchUp } from "../../../app/catch-up.ts";
import { pause } from "../../../core/waiting.ts";
import { totalCell, totalsRow } from "../../../schemas/counts/rows.ts";
import { checkCounts } from "../check-counts.ts";
import { type Deployment, withDeployment } from "../deployment.ts";
import { clicksOf } from "../fill-log.ts";
import { type Latencies, summarize } from "../load.ts";
import { type Bench, inRounds } from "../rounds.ts";
import { countsIn, type Expected, madeUpEvents } from "../traffic.ts";

const REQUESTS_PER_SECOND = 50;
/** A latency is up to this much too long. */
const POLL_MS = 5;
const MARKER = "marker:1";

/**
 * Clicks go to an edge in requests at a steady rate, and each request has one more for a marker. A request's latency runs
 * from its 202 until a read of the marker has that click.
 */
export function measureVisibility(bench: Bench): Promise<void> {
  return withDeployment(bench.mode, bench.installation(), async (deployment) => {
    const expected: Expected = new Map();
    await run(bench, deployment, expected);
    await inRounds(bench, {}, async () => ({ "acknowledged to visible": await run(bench, deployment, expected) }));
    await checkCounts(deployment.installation, expected);
  });
}

async function run(bench: Bench, { installation, send }: Deployment, expected: Expected): Promise<Latencies> {
  const perRequest = Math.ceil(bench.rate / REQUESTS_PER_SECOND);
  const traffic = clicksOf({ ...bench, events: perRequest * REQUESTS_PER_SECOND * bench.seconds });
  const bodies = [...madeUpEvents(traffic, expected, perRequest)].map((page) =>
    JSON.stringify([...page.map((event) => ({ ...event, time: undefined })), { type: "click", subject: MARKER }]),
  );
  const marker = countsIn(expected, MARKER);
  const [acknowledgedAt, latencies]: [number[], number[]] = [[], []];
  const startedAt = performance.now();

  async function post(body: string, index: number): Promise<void> {
    await pause((index * 1000) / REQUESTS_PER_SECOND);
    await send("POST", "/v1/events", body);
    acknowledgedAt.push(performance.now());
  }
  async function watch(): Promise<void> {
    while (latencies.length < bodies.length) {
      const row = (await installation.rows.read([totalsRow(MARKER)])).get(totalsRow(MARKER));
      const visible = (row?.cells.get(totalCell("click")) ?? 0) - marker.clicks;
      for (const at of acknowledgedAt.slice(latencies.length, visible)) latencies.push(performance.now() - at);
      await pause(POLL_MS);
    }
  }
  await Promise.all([watch(), ...bodies.map(post)]);
  const measured = summarize(latencies, (performance.now() - startedAt) / 1000);
  marker.clicks += bodies.length;
  await catchUp(installation);
  return { ...measured, perSecond: measured.perSecond * perRequest };
}
