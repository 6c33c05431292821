import { MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import { path } from "./encoding.ts";
import type { Transport } from "./transport.ts";
import type { CallOptions, Page, ReadOptions, ViewerOptions } from "./types.ts";
import type { Answer, Query } from "./wire.ts";

export type Counts = Answer<"getCounts">;
export type MetricCounts = Counts["counts"]["click"];
export type Series = Omit<Answer<"getSeries">, "next">;
export type Breakdown = Answer<"getBreakdown">;
export type Visitors = Omit<Answer<"getVisitors">, "next">;
export type Top = Omit<Answer<"getTop">, "next">;

export interface SeriesOptions extends CallOptions, Query<"getSeries"> {}
export interface BreakdownOptions extends CallOptions, Query<"getBreakdown"> {}
export interface TopOptions extends CallOptions, Query<"getTop"> {}
/** Dates like `2026-03-01`, in the installation's zone. */
export type DayRange = Omit<Query<"getVisitors">, "after">;

export class CountCalls {
  private readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  async get(subject: string, options: ViewerOptions = {}): Promise<Counts> {
    return this.transport.read(path`/counts/${subject}`, options);
  }

  /** In the order asked. More subjects than fit in one call take several, one after another. */
  async getMany(subjects: readonly string[], options: ViewerOptions = {}): Promise<Counts[]> {
    const all: Counts[] = [];
    for (let first = 0; first < subjects.length; first += MAX_SUBJECTS_PER_READ) {
      const subject = subjects.slice(first, first + MAX_SUBJECTS_PER_READ);
      all.push(...(await this.transport.read<Page<Counts>>("/counts", options, { subject })).items);
    }
    return all;
  }

  async series(subject: string, options: SeriesOptions = {}): Promise<Series> {
    return this.transport.read(path`/counts/${subject}/series`, options);
  }

  /** Largest first. */
  async breakdown(subject: string, options: BreakdownOptions): Promise<Breakdown> {
    return this.transport.read(path`/counts/${subject}/breakdown`, options);
  }

  /** An estimate for each day, of a short link's unique visitors. */
  async visitors(subject: string, options: ReadOptions & DayRange = {}): Promise<Visitors> {
    return this.transport.read(path`/counts/${subject}/visitors`, options);
  }

  async top(options: TopOptions = {}): Promise<Top> {
    return this.transport.read("/top", options);
  }
}
