import type { ArchiveStore } from "./archive-store.ts";
import type { EventLog } from "./event-log.ts";
import type { HistoryCache } from "./history-cache.ts";
import type { HistoryStore } from "./history-store.ts";
import type { Jobs } from "./jobs.ts";
import type { LinkCache } from "./link-cache.ts";
import type { LiveStore } from "./live-store.ts";
import type { Presence } from "./presence.ts";
import type { SchemaRegistry } from "./schema-registry.ts";
import type { SharedValues } from "./shared-values.ts";
import type { Spool } from "./spool.ts";

/** One back end for every port. */
export interface Stores {
  log: EventLog;
  registry: SchemaRegistry;
  live: LiveStore;
  cache: HistoryCache;
  linkCache: LinkCache;
  shared: SharedValues;
  presence: Presence;
  history: HistoryStore;
  jobs: Jobs;
  archive: ArchiveStore;
  spool: Spool;
  close(): Promise<void>;
}

/** The ports that differ between the embedded mode and the cluster. */
export type Backend = Omit<Stores, "archive" | "spool">;
