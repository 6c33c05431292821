import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { reconcile } from "../../app/batch/batch-runs.ts";
import { catchUp } from "../../app/catch-up.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { historyTable } from "../../infra/hbase/hbase-history.ts";
import { hbaseAdmin } from "../stack/hbase-admin.ts";
import { askRedis } from "../stack/servers/redis.ts";
import type { Stack } from "../stack/stack.ts";
import { archiveBytes, bytesIn } from "./bytes-in.ts";
import { checkCounts } from "./check-counts.ts";
import { withDeployment } from "./deployment.ts";
import { createInBulk } from "./links.ts";
import { runLoad } from "./load.ts";
import { archiveOf } from "./stages.ts";
import { visits } from "./visits.ts";

const LINKS = 11_000;
/** These get a hundred clicks each on average, and the others one. */
const BUSY_LINKS = 1000;
const LIMIT_SECONDS = 600;

/** What a link and a click through an edge add to each store: one copy, with HBase compacted and not compressed. */
export function measureSizes(stack: Stack, env: Environment): Promise<void> {
  const namespace = env.TALLYHOUSE_NAMESPACE as string;
  const table = historyTable(namespace);
  const inRedis = async (): Promise<number> =>
    Number(/used_memory:(\d+)/.exec(String(await askRedis(stack.ports.redis, "INFO", "memory")))?.[1]);

  return withDeployment("cluster", env, async (deployment) => {
    const { installation, edge } = deployment;
    let before = { Kafka: 0, raw: 0, tables: 0, HBase: 0 };

    async function measure(what: string, count: number, task: () => Promise<unknown>): Promise<void> {
      const idleRedis = await inRedis();
      await task();
      await catchUp(installation);
      const redis = (await inRedis()) - idleRedis;
      await reconcile(installation, { full: false });
      await hbaseAdmin(stack, "major-compact", table);
      const after = {
        Kafka: await bytesIn(stack.instance("kafka").home, new RegExp(`/${namespace}\\..*\\.log$`)),
        ...(await archiveBytes(archiveOf(env))),
        HBase: await inHbase(stack, table),
      };
      const gains = [
        ...Object.entries(after).map(([name, bytes]) => [name, bytes - Reflect.get(before, name)]),
        ["Redis", redis],
      ];
      const each = gains.map(([name, bytes]) => `${name} ${(Number(bytes) / count).toFixed(0)}`);
      console.log(`cluster   bytes of ${what}: ${each.join(", ")}`);
      before = after;
    }

    async function visit(what: string, requests: number, { next, expected }: ReturnType<typeof visits>): Promise<void> {
      const load = { port: edge.port, connections: 256, seconds: LIMIT_SECONDS, status: 302, requests, next };
      await measure(what, requests, () => runLoad(load));
      await checkCounts(installation, expected);
    }

    const keys: string[] = [];
    await measure("a link", LINKS, async () => keys.push(...(await createInBulk(deployment, LINKS))));
    const [busy, quiet] = [keys.slice(0, BUSY_LINKS), keys.slice(BUSY_LINKS)];
    await visit("a link's only click", quiet.length, visits(quiet, { inTurn: true }));
    await visit("a click, among 100 a link", 100 * BUSY_LINKS, visits(busy));
  });
}

/** After a compaction, the files that it replaced linger for some minutes. Its own is the newest. */
async function inHbase(stack: Stack, table: string): Promise<number> {
  const { home } = stack.instance("hbase");
  const isStoreFile = new RegExp(`(?<!archive)/data/default/${table}/\\w+/h/\\w+$`);
  const names = (await readdir(home, { recursive: true })).filter((name) => isStoreFile.test(name));
  const files = await Promise.all(names.map((name) => stat(join(home, name))));
  return files.sort((a, b) => b.mtimeMs - a.mtimeMs)[0]?.size ?? Number.NaN;
}
