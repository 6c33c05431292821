import { type ApiKey, hashApiKey, listApiKeys } from "../../core/access/api-keys.ts";
import { readMetrics } from "../../core/commands/catalog.ts";
import { requireProgress } from "../../core/commands/command-progress.ts";
import { BUILT_IN_METRICS, type EventType, eventTypes, type Metric } from "../../core/counts/metrics.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { oneAtATime } from "../../core/waiting.ts";
import type { Position } from "../../schemas/log/position.ts";

/** The API keys and metrics, held in memory so that events are still taken while history is down. */
export class Directory {
  metrics: Metric[] = BUILT_IN_METRICS;
  types: Map<string, EventType> = eventTypes(BUILT_IN_METRICS);
  /** Takes in every command decided before this call. */
  readonly refresh = oneAtATime(() => this.load());
  private readonly history: HistoryStore;
  private keysByHash = new Map<string, ApiKey>();
  private loadedAt: Position = 0;

  constructor(history: HistoryStore) {
    this.history = history;
  }

  /** Oldest first, revoked ones included. */
  get keys(): ApiKey[] {
    return [...this.keysByHash.values()];
  }

  /** A key that is not known yet may just have been made, so history is asked before it is refused. */
  async findKey(secret: string): Promise<ApiKey | undefined> {
    const hash = hashApiKey(secret);
    if (!this.keysByHash.has(hash)) await this.refresh();
    return this.keysByHash.get(hash);
  }

  isCurrent({ hash }: ApiKey): boolean {
    return this.keysByHash.get(hash)?.revokedAt === null;
  }

  private async load(): Promise<void> {
    const { checkpoint, catalog } = await requireProgress(this.history, this.loadedAt);
    if (catalog <= this.loadedAt) return;
    const metrics = await readMetrics(this.history);
    const keys = await listApiKeys(this.history);
    await requireProgress(this.history, checkpoint);
    this.metrics = metrics;
    this.types = eventTypes(metrics);
    this.keysByHash = new Map(keys.map((key) => [key.hash, key]));
    this.loadedAt = checkpoint;
  }
}
