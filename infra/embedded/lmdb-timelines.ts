import type { Database } from "lmdb";
import type { Range, Timeline } from "../../core/ports/feed-cache.ts";
import { LIVE_FORMAT } from "../../schemas/counts/live-values.ts";
import { higher, type Place, TOP } from "../../schemas/feeds/feed-keys.ts";
import { newVersion } from "../feed-lists.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { LmdbSets } from "./lmdb-sets.ts";

interface Stored {
  version: string;
  horizon: Place;
  usedAt: number;
}

/** The embedded inboxes and outboxes, by name. Calls are made within the caller's transaction. */
export class LmdbTimelines {
  private readonly lists: Database<Stored, string>;
  private readonly uses: Database<string, [usedAt: number, name: string]>;
  private readonly places: LmdbSets;
  private readonly capacity: number;

  constructor(file: LmdbFile, capacity: number) {
    this.lists = file.table(`lists.${LIVE_FORMAT}`, { encoding: "json" });
    this.uses = file.table(`uses.${LIVE_FORMAT}`, { encoding: "string" });
    this.places = new LmdbSets(file, `lists.${LIVE_FORMAT}`);
    this.capacity = capacity;
  }

  get tables(): Database[] {
    return [this.lists, this.uses, ...this.places.tables];
  }

  versionOf(name: string): string | undefined {
    return this.lists.get(name)?.version;
  }

  /** Undefined if the list needs `open` first. */
  read(name: string, { after, limit }: Range, usedAt: number): Timeline | undefined {
    const stored = this.lists.get(name);
    if (!stored || stored.usedAt < usedAt) return undefined;
    return { version: stored.version, horizon: stored.horizon, places: this.places.range(name, after, limit) };
  }

  open(name: string, usedAt: number): void {
    const stored = this.lists.get(name);
    if (stored && stored.usedAt >= usedAt) return;
    if (stored) this.uses.removeSync([stored.usedAt, name]);
    this.uses.putSync([usedAt, name], "");
    this.lists.putSync(name, { version: newVersion(), horizon: TOP, ...stored, usedAt });
  }

  /** `horizon` is given by a fill. */
  add(name: string, places: Place[], horizon?: Place): void {
    for (const place of places) this.places.add(name, place);
    const excess = this.places.size(name) - this.capacity;
    for (let left = excess; left > 0; left--) this.places.remove(name, this.places.last(name) as Place);
    const last = excess > 0 ? this.places.last(name) : undefined;
    if (last) this.setHorizon(name, higher(horizon ?? (this.lists.get(name) as Stored).horizon, last));
    else if (horizon) this.setHorizon(name, horizon);
  }

  empty(name: string): void {
    for (const place of this.places.range(name)) this.places.remove(name, place);
    this.setHorizon(name, TOP);
  }

  /** Removes the list that was used longest ago, if that was before the time, and gives its name. */
  removeUnused(usedBefore: number): string | undefined {
    const [key] = this.uses.getKeys({ end: [usedBefore], limit: 1 });
    if (!key) return undefined;
    this.empty(key[1]);
    this.lists.removeSync(key[1]);
    this.uses.removeSync(key);
    return key[1];
  }

  private setHorizon(name: string, horizon: Place): void {
    this.lists.putSync(name, { ...(this.lists.get(name) as Stored), version: newVersion(), horizon });
  }
}
