import { existsSync } from "node:fs";
import { join } from "node:path";
import { NO_LINK_CACHE } from "../../core/ports/link-cache.ts";
import type { Logger } from "../../core/ports/logger.ts";
import type { Backend, CacheSettings } from "../../core/ports/stores.ts";
import { failingPort, type Inspection, notInstalled } from "../inspection.ts";
import { TimerJobs } from "../jobs/timer-jobs.ts";
import { Bell } from "./bell.ts";
import { ExistingFile } from "./existing-file.ts";
import { LmdbFeeds } from "./lmdb-feeds.ts";
import { LmdbFile } from "./lmdb-file.ts";
import { LmdbHistory } from "./lmdb-history.ts";
import { LmdbLive } from "./lmdb-live.ts";
import { LmdbLog } from "./lmdb-log.ts";
import { LmdbPresence } from "./lmdb-presence.ts";
import { LmdbRegistry } from "./lmdb-registry.ts";
import { LmdbShared } from "./lmdb-shared.ts";
import { MemoryCache } from "./memory-cache.ts";

type Store = "log" | "live" | "history";

/** A folder for each store, so that a view can be deleted and rebuilt alone. */
const storePath = (dataDir: string, store: Store): string => join(dataDir, store, "data.mdb");
/** A file has one writer at a time, and fan-out must not keep counting waiting. */
const feedsPath = (dataDir: string): string => join(dataDir, "live", "feeds.mdb");

export function openEmbedded(dataDir: string, caches: CacheSettings, logger: Logger, now: () => number): Backend {
  const open = (store: Store): LmdbFile => new LmdbFile(storePath(dataDir, store));
  const [log, live, history] = [open("log"), open("live"), open("history")];
  const feeds = new LmdbFile(feedsPath(dataDir));
  const bell = (name: string): Bell => new Bell(join(dataDir, "log", `${name}.bell`));
  const [appends, verdicts] = [bell("appends"), bell("verdicts")];
  return {
    log: new LmdbLog(log, now, appends),
    verdicts: { announce: (position) => verdicts.ring(position), listen: (listener) => verdicts.listen(listener) },
    registry: new LmdbRegistry(log),
    live: new LmdbLive(live),
    cache: new MemoryCache(caches.cache, now),
    feedCache: new LmdbFeeds(feeds, caches.feeds, now),
    // History is mapped into every process's memory, so nothing between it and an edge could be faster.
    linkCache: NO_LINK_CACHE,
    shared: new LmdbShared(live),
    presence: new LmdbPresence(live),
    history: new LmdbHistory(history),
    jobs: new TimerJobs(logger),
    storeFiles: [log, live, history, feeds],
    async close() {
      for (const bell of [appends, verdicts]) bell.close();
      await Promise.all([log.close(), live.close(), history.close(), feeds.close()]);
    },
  };
}

export function inspectEmbedded(dataDir: string, caches: CacheSettings, now: () => number): Inspection {
  const files: LmdbFile[] = [];
  function open(name: string, path: string) {
    try {
      if (!existsSync(path)) throw notInstalled(path);
      const file = new ExistingFile(path);
      files.push(file);
      const port = <Port extends object>(portOf: (file: LmdbFile) => Port): Port => portOf(file);
      return { port, check: { name, risks: async () => [] } };
    } catch (error) {
      const port = <Port extends object>(_: (file: LmdbFile) => Port): Port => failingPort(error as Error);
      return { port, check: { name, risks: () => Promise.reject(error) } };
    }
  }
  const openStore = (store: Store) => open(store, storePath(dataDir, store));
  const [log, live, history] = [openStore("log"), openStore("live"), openStore("history")];
  const feeds = open("live", feedsPath(dataDir));
  return {
    checks: { log: log.check, live: live.check, history: history.check },
    ports: {
      log: log.port((file) => new LmdbLog(file, now)),
      registry: log.port((file) => new LmdbRegistry(file)),
      live: live.port((file) => new LmdbLive(file)),
      presence: live.port((file) => new LmdbPresence(file)),
      history: history.port((file) => new LmdbHistory(file)),
      feedCache: feeds.port((file) => new LmdbFeeds(file, caches.feeds, now)),
    },
    async close() {
      await Promise.all(files.map((file) => file.close()));
    },
  };
}
