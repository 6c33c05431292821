import { Redis } from "ioredis";
import { catchUp } from "../../app/catch-up.ts";
import { install } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { chunks, groupBy } from "../../core/collections.ts";
import type { CachedTotals } from "../../core/ports/history-cache.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { type Cells, totalsRow } from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { encodeCells } from "../../schemas/history-values.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { positionOf } from "../../schemas/log/position.ts";
import { MergedRows } from "../../serving/counts/merged-rows.ts";
import { postOf } from "./counters.ts";
import { withStores } from "./open.ts";
import { randomTraffic } from "./traffic.ts";

const SUBJECTS_PER_FILL = 2000;
const LONG_TAIL = 300_000;
const BUDGETS_MB = [1, 2, 4];
const [WARMING_READS, MEASURED_READS] = [500_000, 200_000];

/** Likes of up to five digits, views of up to seven and comments of up to three, with small ones as likely as large. */
function countersOf(index: number): Cells {
  const spread = (most: number, step: number): number => Math.ceil(most ** ((index * step) % 1));
  return new Map([
    ["like", spread(1e5, 0.618034)],
    ["view", spread(1e7, 0.414214)],
    ["comment", spread(1e3, 0.732051)],
  ]);
}

/** What Redis itself says that it has allocated, at a tenth of the subjects and at all of them. */
export function measureCacheMemory(env: Environment, subjects: number): Promise<void> {
  return withStores({ ...env, TALLYHOUSE_CACHE_MB: "100000" }, async ({ cache, partitions }) => {
    const redis = new Redis(env.TALLYHOUSE_REDIS_URL as string);
    const used = async (): Promise<number> => Number(/used_memory:(\d+)/.exec(await redis.info("memory"))?.[1]);
    const before = await used();
    const stamp = positionOf(1, 200_000_000);
    let filled = 0;
    for (const count of [subjects / 10, subjects]) {
      while (filled < count) {
        const fills = new Map<number, CachedTotals>();
        for (const end = Math.min(count, filled + SUBJECTS_PER_FILL); filled < end; filled++) {
          const partition = partitionOf(postOf(filled), partitions);
          fills.set(
            partition,
            (fills.get(partition) ?? new Map()).set(postOf(filled), { stamp, cells: countersOf(filled) }),
          );
        }
        await cache.set(fills, partitions);
      }
      const bytes = ((await used()) - before) / count;
      const sample = Array.from({ length: 1000 }, (_, index) => postOf(Math.floor((index * count) / 1000)));
      const found = await cache.get(groupBy(sample, (subject) => partitionOf(subject, partitions)));
      if (found.size !== sample.length) throw new Error("The cache has lost subjects that it had room for.");
      console.log(`cluster   cache of ${count.toLocaleString("en-US")} subjects: ${bytes.toFixed(1)} bytes each`);
    }
    redis.disconnect();
  });
}

/** The share of long-tailed reads that need no history. Each budget starts from the cache that the smaller one left. */
export async function measureHitRates(env: Environment): Promise<void> {
  await withStores(env, async (foundation) => {
    await catchUp(await install(foundation));
    const rows = Array.from({ length: LONG_TAIL }, (_, index) => ({
      key: rowKey(partitionOf(postOf(index), foundation.partitions), totalsRow(postOf(index))),
      stamp: positionOf(1, 0),
      value: encodeCells(countersOf(index)),
    }));
    await foundation.history.put(rows);
  });
  const { rank } = randomTraffic();
  for (const budget of BUDGETS_MB) {
    await withStores({ ...env, TALLYHOUSE_CACHE_MB: String(budget) }, async (foundation) => {
      const { history } = foundation;
      let misses = 0;
      const get: HistoryStore["get"] = (keys, witnesses) => {
        misses += keys.length;
        return history.get(keys, witnesses);
      };
      const rows = new MergedRows({ ...foundation, history: Object.assign(Object.create(history), { get }) });
      for (const reads of [WARMING_READS, MEASURED_READS]) {
        misses = 0;
        const ranks = Array.from({ length: reads }, () => rank(LONG_TAIL));
        for (const page of chunks(ranks, 1000)) await rows.read(page.map((each) => totalsRow(postOf(each))));
      }
      console.log(
        `cluster   cache of ${budget} MB: ${(100 - (100 * misses) / MEASURED_READS).toFixed(1)}% of reads hit`,
      );
    });
  }
}
