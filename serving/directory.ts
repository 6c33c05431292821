import { hashApiKey, listEntities, readCommandsCheckpoint, readMetrics } from "../core/catalog.ts";
import { Outage } from "../core/errors.ts";
import { BUILT_IN_METRICS, type EventType, eventTypes, type Metric } from "../core/metrics.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import type { EntityBody } from "../schemas/command.ts";
import type { Position } from "../schemas/position.ts";

export type ApiKey = EntityBody<"api-key"> & { hash: string };

/** The API keys and metrics, held in memory so that events are still taken while history is down. */
export class Directory {
  metrics: Metric[] = BUILT_IN_METRICS;
  types: Map<string, EventType> = eventTypes(BUILT_IN_METRICS);
  private readonly history: HistoryStore;
  private keys = new Map<string, ApiKey>();
  private loadedAt: Position = 0;
  private running: Promise<void> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(history: HistoryStore) {
    this.history = history;
  }

  get hasKeys(): boolean {
    return this.keys.size > 0;
  }

  /** A key that is not known yet may just have been made, so history is asked before it is refused. */
  async findKey(secret: string): Promise<ApiKey | undefined> {
    const hash = hashApiKey(secret);
    if (!this.keys.has(hash)) await this.refresh();
    return this.keys.get(hash);
  }

  /** Takes in every command decided before this call. However many call at once, history sees one read at a time. */
  refresh(): Promise<void> {
    const start = (): Promise<void> => {
      this.queued = undefined;
      this.running = this.load();
      return this.running;
    };
    this.queued ??= this.running.then(start, start);
    return this.queued;
  }

  private async load(): Promise<void> {
    const checkpoint = await this.checkpoint(this.loadedAt);
    if (checkpoint === this.loadedAt) return;
    const metrics = await readMetrics(this.history);
    const keys = await listEntities(this.history, "api-key");
    await this.checkpoint(checkpoint);
    this.metrics = metrics;
    this.types = eventTypes(metrics);
    this.keys = new Map(keys.map(({ key, body }) => [key, { ...body, hash: key }]));
    this.loadedAt = checkpoint;
  }

  /** An emptied history must not be read as "there are no keys". */
  private async checkpoint(atLeast: Position): Promise<Position> {
    const checkpoint = await readCommandsCheckpoint(this.history);
    if (checkpoint !== undefined && checkpoint >= atLeast) return checkpoint;
    throw new Outage("history-missing", "History has lost its keys and metrics, and has not got them back yet.");
  }
}
