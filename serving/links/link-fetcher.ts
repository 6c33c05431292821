import { readDecided } from "../../core/commands/command-progress.ts";
import { Outage, unlessOutage } from "../../core/errors.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { CachedLink, LinkCache, LinkReplica } from "../../core/ports/link-cache.ts";
import { linkKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";

/** A cold cache must not flood history. Beyond these a look-up is refused. */
const MAX_FETCHES_RUNNING = 4;
const KEYS_PER_FETCH = 500;
const MAX_KEYS_WAITING = 20_000;

const OVERLOADED = new Outage("overloaded", "Too many links are being looked up. Try again shortly.");
const UNKNOWN: CachedLink = { stamp: 0, value: CLEARED };

export interface LinkStores {
  history: HistoryStore;
  linkCache: LinkCache;
  replica?: { links: LinkReplica } | undefined;
}

interface Waiting {
  row: Promise<CachedLink>;
  settle(row: CachedLink | Promise<CachedLink>): void;
}

/** Reads links from the cache and then from history. The keys that are asked for together go in one request to each. */
export class LinkFetcher {
  private readonly stores: LinkStores;
  private readonly checkpoint: () => Position;
  private readonly waiting = new Map<string, Waiting>();
  private running = 0;

  constructor(stores: LinkStores, checkpoint: () => Position) {
    this.stores = stores;
    this.checkpoint = checkpoint;
  }

  /** The read begins after this call. */
  fetch(key: string): Promise<CachedLink> {
    const known = this.waiting.get(key);
    if (known) return known.row;
    if (this.waiting.size >= MAX_KEYS_WAITING) return Promise.reject(OVERLOADED);
    let settle!: Waiting["settle"];
    const row = new Promise<CachedLink>((resolve) => {
      settle = resolve;
    });
    if (this.waiting.size === 0) setImmediate(() => this.startFetches());
    this.waiting.set(key, { row, settle });
    return row;
  }

  private startFetches(): void {
    while (this.waiting.size > 0 && this.running < MAX_FETCHES_RUNNING) {
      const batch = new Map<string, Waiting>();
      for (const [key, waiting] of this.waiting) {
        this.waiting.delete(key);
        if (batch.set(key, waiting).size === KEYS_PER_FETCH) break;
      }
      this.running++;
      void this.read(batch).then(() => {
        this.running--;
        this.startFetches();
      });
    }
  }

  /** Never rejects: a failure goes to those who wait. Cached links are answered even if history then fails. */
  private async read(batch: Map<string, Waiting>): Promise<void> {
    const { history, linkCache, replica } = this.stores;
    const checkpoint = this.checkpoint();
    const answer = (links: Map<string, CachedLink>): void => {
      for (const [key, link] of links) {
        batch.get(key)?.settle(link);
        batch.delete(key);
      }
    };
    try {
      if (replica) {
        const near = await unlessOutage(replica.links.peek([...batch.keys()], checkpoint));
        // That a key is unknown may be old news there.
        answer(new Map([...(near ?? [])].filter(([, { stamp }]) => stamp !== UNKNOWN.stamp)));
        if (batch.size === 0) return;
      }
      const cached = await unlessOutage(linkCache.get([...batch.keys()], checkpoint));
      if (cached) answer(cached.links);
      const missed = [...batch.keys()];
      if (missed.length === 0) return;
      const rows = await readDecided(history, missed.map(linkKey), checkpoint);
      const links = new Map(missed.map((key) => [key, rows.get(linkKey(key)) ?? UNKNOWN]));
      if (cached) await unlessOutage(linkCache.fill(cached.era, links));
      answer(links);
    } catch (error) {
      for (const { settle } of batch.values()) settle(Promise.reject(error));
    }
  }
}
