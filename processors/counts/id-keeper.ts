import { createHash } from "node:crypto";
import { sum } from "../../core/collections.ts";
import { type Forgotten, spanOfFull } from "../../core/counts/duplicates.ts";
import { type Filter, FilterBuilder, joinTimes } from "../../core/counts/id-filters.ts";
import { ID_WINDOW_MS } from "../../core/limits.ts";
import type { LiveChanges, LiveStore, LiveView } from "../../core/ports/live-store.ts";
import {
  decodeFilter,
  decodeIdMemory,
  encodeFilter,
  encodeIdMemory,
  type IdMemory,
} from "../../schemas/counts/id-memory.ts";
import { decodeTimes, ID_TIMES_ENTRY } from "../../schemas/counts/live-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import { readSkippedIds, type SkippedPorts } from "./skipped-ids.ts";

/** The newest filter is rewritten with each window that joins it, and the oldest goes as a whole. */
const MAX_FILTER_SIZE = 250_000;
const MIN_FILTERS = 4;

/** Per partition. */
export interface IdLimits {
  perWindow: number;
  fingerprints: number;
}

export interface IdKeeperPorts extends SkippedPorts {
  live: LiveStore;
  idLimits: IdLimits;
}

export interface IdStep {
  forgotten: Forgotten;
  changes: Pick<LiveChanges, "idMemory" | "openIdWindowAt">;
}

/** Keeps account of one partition's ids beyond live's two windows: as fingerprints while they fit, and then by time. */
export class IdKeeper {
  private readonly ports: IdKeeperPorts;
  private readonly partition: number;
  /** A name always stands for the same filter. */
  private filters = new Map<string, Filter>();

  constructor(ports: IdKeeperPorts, partition: number) {
    this.ports = ports;
    this.partition = partition;
  }

  /** What a batch is judged by, and what it must apply. Undefined if live has moved on since the view. */
  async prepare({ state, entries }: LiveView, to: Position, hasIds: boolean): Promise<IdStep | undefined> {
    const { ports, partition } = this;
    const memory = decodeIdMemory(state.idMemory);
    const leaving = new FilterBuilder();
    if (memory.upTo !== state.checkpoint) {
      const entry = entries.get(ID_TIMES_ENTRY);
      const idTimes = entry === undefined ? undefined : decodeTimes(entry);
      const skipped = { partition, from: memory.upTo, to: state.checkpoint, idTimes };
      memory.lost = joinTimes(memory.lost, await readSkippedIds(ports, skipped, leaving));
    }

    const now = ports.now();
    const { size, openedAt } = state.idWindow;
    const isSpent = size >= ports.idLimits.perWindow || Math.abs(now - openedAt) >= ID_WINDOW_MS;
    if (isSpent) await this.readOlderWindow(leaving);

    if ((hasIds || leaving.size > 0) && !(await this.load(memory))) return undefined;
    const held = memory.filters.map(({ name }) => name);
    const addedFilter = leaving.size > 0 ? this.admit(memory, leaving) : undefined;
    const names = memory.filters.map(({ name }) => name);
    return {
      forgotten: { filters: names.flatMap((name) => this.filters.get(name) ?? []), lost: memory.lost },
      changes: {
        openIdWindowAt: isSpent ? now : undefined,
        idMemory: {
          before: state.idMemory,
          after: encodeIdMemory({ ...memory, upTo: to, openedAt: isSpent ? now : openedAt }),
          addedFilter: addedFilter && names.includes(addedFilter.name) ? addedFilter : undefined,
          removedFilters: held.filter((name) => !names.includes(name)),
        },
      },
    };
  }

  private async readOlderWindow(leaving: FilterBuilder): Promise<void> {
    for await (const page of this.ports.live.olderIds(this.partition)) {
      for (const [name, value] of page) {
        const times = decodeTimes(value);
        const span = spanOfFull(times);
        if (span) leaving.add(name, ...span);
        else for (const time of times) leaving.add(name, time);
      }
    }
  }

  private async load({ filters }: IdMemory): Promise<boolean> {
    const loaded = new Map<string, Filter>();
    for (const { name, times } of filters) {
      const known = this.filters.get(name);
      const bytes = known ? undefined : await this.ports.live.idFilter(this.partition, name);
      const filter = bytes ? { fingerprints: decodeFilter(bytes), times } : known;
      if (!filter) return false;
      loaded.set(name, filter);
    }
    this.filters = loaded;
    return true;
  }

  /** Puts the ids in the newest filter or in one of their own, and gives up the oldest filters that no longer fit. */
  private admit(memory: IdMemory, leaving: FilterBuilder): { name: string; bytes: Buffer } {
    const budget = this.ports.idLimits.fingerprints;
    const newest = memory.filters.at(-1);
    const isJoined = newest && newest.size + leaving.size <= Math.min(MAX_FILTER_SIZE, budget / MIN_FILTERS);
    const filter = leaving.build(isJoined ? this.filters.get(newest.name) : undefined);
    const bytes = encodeFilter(filter.fingerprints);
    const name = createHash("sha1").update(bytes).update(String(filter.times)).digest("base64url");
    this.filters.set(name, filter);
    if (isJoined) memory.filters.pop();
    memory.filters.push({ name, size: filter.fingerprints.length, times: filter.times });
    while (sum(memory.filters.map(({ size }) => size)) > budget) {
      memory.lost = joinTimes(memory.lost, memory.filters.shift()?.times ?? null);
    }
    return { name, bytes };
  }
}
