import type { EventType } from "../../core/metrics.ts";
import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import { type Rejection, rejection } from "../parse-event.ts";
import type { Producer } from "../producer.ts";
import type { Shipper } from "../shipper.ts";
import { plainBytes } from "./byte-stream.ts";
import { FileProgress } from "./file-progress.ts";
import { type Line, readLines, UnreadableRest } from "./lines.ts";
import { parseLine } from "./parse-line.ts";

/** Events are committed when there are this many, or when they have waited this long for more. */
const EVENTS_PER_COMMIT = 5000;
const COMMIT_AFTER_MS = 200;

export interface IngestPorts {
  spool: Spool;
  producer: Producer;
  shipper: Shipper;
  types: Map<string, EventType>;
  timeZone: string;
  now: () => number;
}

export interface IngestSource {
  bytes: AsyncIterable<Buffer>;
  /** True for a pipe, whose lines are never taken for ones seen before. */
  alwaysNew: boolean;
  onRejected(line: number, rejection: Rejection): void;
}

export interface IngestCounts {
  accepted: number;
  skipped: number;
  rejected: number;
}

/** Appends a file's new events to the log. A bad line is rejected alone. */
export async function ingest(ports: IngestPorts, source: IngestSource): Promise<IngestCounts> {
  const run = new IngestRun(ports, source);
  try {
    for await (const lines of readLines(plainBytes(source.bytes))) await run.take(lines);
  } catch (error) {
    if (!(error instanceof UnreadableRest)) throw error;
    run.reject(error.line, rejection("unreadable-file", `${error.message}; the rest was not read`));
  } finally {
    await run.finish();
  }
  return run.counts;
}

class IngestRun {
  readonly counts: IngestCounts = { accepted: 0, skipped: 0, rejected: 0 };
  private readonly ports: IngestPorts;
  private readonly source: IngestSource;
  private readonly progress: FileProgress | undefined;
  private events: Activity[] = [];
  private timer: NodeJS.Timeout | undefined;
  private shipped: Promise<void> = Promise.resolve();

  constructor(ports: IngestPorts, source: IngestSource) {
    this.ports = ports;
    this.source = source;
    this.progress = source.alwaysNew ? undefined : new FileProgress(ports.spool);
  }

  async take(lines: Line[]): Promise<void> {
    const { types, timeZone, now } = this.ports;
    const rules = { types, now: now(), lenient: { timeZone } };
    for (const { number, text } of lines) {
      const parsed = this.progress?.advance(text ?? "") ? undefined : parseLine(text, rules);
      if (parsed?.kind === "rejected") {
        this.reject(number, parsed);
      } else if (parsed?.kind === "event") {
        parsed.event.id ??= this.progress?.lineId ?? null;
        this.progress?.note();
        this.events.push(parsed.event);
      } else {
        this.counts.skipped++;
      }
    }
    this.timer ??= setTimeout(() => this.commit(), COMMIT_AFTER_MS);
    if (this.events.length < EVENTS_PER_COMMIT) return;
    // Reading runs at most one commit ahead of the log, so the spool stays small.
    await this.shipped;
    this.commit();
  }

  reject(line: number, why: Rejection): void {
    this.counts.rejected++;
    this.source.onRejected(line, why);
  }

  finish(): Promise<void> {
    this.commit();
    return this.shipped;
  }

  private commit(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.events.length === 0) return;
    const sent = this.ports.producer.send(this.events, this.progress?.takeNotes());
    this.counts.accepted += this.events.length;
    this.events = [];
    this.shipped = Promise.all([sent, this.shipped]).then(([{ spoolIndex }]) =>
      this.ports.shipper.drain(spoolIndex + 1),
    );
    // A failure is thrown where `shipped` is next awaited.
    this.shipped.catch(() => {});
  }
}
