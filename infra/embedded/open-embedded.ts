import { join } from "node:path";
import type { CacheLimits } from "../../core/ports/history-cache.ts";
import type { LinkCache } from "../../core/ports/link-cache.ts";
import type { Logger } from "../../core/ports/logger.ts";
import type { Backend } from "../../core/ports/stores.ts";
import { TimerJobs } from "../jobs/timer-jobs.ts";
import { LmdbFile } from "./lmdb-file.ts";
import { LmdbHistory } from "./lmdb-history.ts";
import { LmdbLive } from "./lmdb-live.ts";
import { LmdbLog } from "./lmdb-log.ts";
import { LmdbPresence } from "./lmdb-presence.ts";
import { LmdbRegistry } from "./lmdb-registry.ts";
import { LmdbShared } from "./lmdb-shared.ts";
import { MemoryCache } from "./memory-cache.ts";

/** Embedded history is mapped into every process's memory, so nothing between it and an edge could be faster. */
const NO_LINK_CACHE: LinkCache = {
  get: async () => ({ era: "", links: new Map() }),
  fill: async () => {},
  publish: async () => {},
};

/** A folder for each store, so that a view can be deleted and rebuilt alone. */
export function openEmbedded(dataDir: string, cacheLimits: CacheLimits, logger: Logger, now: () => number): Backend {
  const open = (store: string): LmdbFile => new LmdbFile(join(dataDir, store, "data.mdb"));
  const [log, live, history] = [open("log"), open("live"), open("history")];
  return {
    log: new LmdbLog(log, now),
    registry: new LmdbRegistry(log),
    live: new LmdbLive(live),
    cache: new MemoryCache(cacheLimits, now),
    linkCache: NO_LINK_CACHE,
    shared: new LmdbShared(live),
    presence: new LmdbPresence(live),
    history: new LmdbHistory(history),
    jobs: new TimerJobs(logger),
    async close() {
      await Promise.all([log.close(), live.close(), history.close()]);
    },
  };
}
