import type { Stack } from "../stack/stack.ts";
import { measureCacheMemory, measureHitRates } from "./cache.ts";
import { type CounterOptions, measureCounters } from "./counters.ts";
import { measureExplain } from "./explain.ts";
import { type FeedOptions, measureFeeds } from "./feeds.ts";
import { measureLargeAuthor } from "./large-author.ts";
import { type LargePartitionOptions, measureLargePartition } from "./large-partition.ts";
import { measureLimits } from "./limits.ts";
import { type LinkOptions, measureLinks } from "./links.ts";
import { measureAged } from "./pairs/aged.ts";
import { measureAnalytics } from "./pairs/analytics.ts";
import { measureArchive } from "./pairs/archive.ts";
import { measureCounting } from "./pairs/counting.ts";
import { measureLinkFeatures } from "./pairs/link-features.ts";
import { measureNightly } from "./pairs/nightly.ts";
import { measurePages } from "./pairs/pages.ts";
import { measureReconcile } from "./pairs/reconcile.ts";
import { measureRedirects } from "./pairs/redirects.ts";
import { measureReplay, measureReplayFrom } from "./pairs/replay.ts";
import { measureVisibility } from "./pairs/visibility.ts";
import type { Bench } from "./rounds.ts";
import { measureSites } from "./sites.ts";
import { measureSizes } from "./sizes.ts";
import { measureStages, type StageOptions } from "./stages.ts";
import { SHAPES, type Shape, type TrafficFile } from "./traffic.ts";
import { measureWorkspaces } from "./workspaces.ts";

export interface PartOptions extends CounterOptions, FeedOptions, LargePartitionOptions, StageOptions, LinkOptions {
  shapes: Shape[];
  cached: number;
  followers: number;
  workspaces: number;
}

/** One mode's turn. */
export interface Run extends PartOptions, Omit<Bench, "shape" | "subjects"> {
  /** None in embedded mode. */
  stack: Stack | undefined;
  trafficFile(): Promise<TrafficFile>;
}

const forEachShape = (measure: (bench: Bench) => Promise<void>) => async (run: Run) => {
  for (const shape of run.shapes) {
    await run.emptyRedis();
    await measure({ ...run, shape, subjects: Math.min(SHAPES[shape], run.links) });
  }
};

const onCluster = (measure: (run: Run, stack: Stack) => Promise<void>) => async (run: Run) => {
  if (run.stack) await measure(run, run.stack);
};

/** What `--only` chooses from, in the order in which they run. */
export const PARTS: Record<string, (run: Run) => Promise<void>> = {
  redirects: forEachShape(measureRedirects),
  counting: forEachShape(measureCounting),
  visibility: forEachShape(measureVisibility),
  archive: forEachShape(measureArchive),
  reconcile: forEachShape(measureReconcile),
  nightly: forEachShape(measureNightly),
  aged: forEachShape(measureAged),
  replay: forEachShape(measureReplay),
  "replay-from": forEachShape(measureReplayFrom),
  stages: async (run) => measureStages(run, await run.trafficFile()),
  explain: async (run) => measureExplain(run.mode, run.installation(), await run.trafficFile()),
  analytics: (run) => measureAnalytics({ ...run, shape: "long-tail", subjects: run.links }),
  "large-partition": (run) => measureLargePartition(run.mode, run.installation(), run),
  links: (run) => measureLinks(run.mode, run.installation(), run),
  "link-features": (run) => measureLinkFeatures({ ...run, shape: "hot-key", subjects: 1 }),
  pages: measurePages,
  counters: (run) => measureCounters(run.mode, run.installation(), run),
  feeds: (run) => measureFeeds(run.mode, run.installation(), run),
  "large-author": (run) => measureLargeAuthor(run.mode, run.installation(), run.followers),
  workspaces: (run) => measureWorkspaces(run.mode, run.installation(), run.workspaces),
  limits: (run) => measureLimits(run.mode, run.installation()),
  sizes: onCluster((run, stack) => measureSizes(stack, run.installation())),
  sites: onCluster(async (run, stack) =>
    measureSites(stack, run.installation(), { ...run, ...(await run.trafficFile()) }),
  ),
  cache: onCluster(async (run) => {
    await measureHitRates(run.installation());
    await measureCacheMemory(run.installation(), run.cached);
  }),
};
