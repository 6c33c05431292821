import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import type { Producer } from "../spool/producer.ts";
import type { Shipper } from "../spool/shipper.ts";
import { EventReader, type EventReaderPorts, type Reading, type ReadingOptions } from "./event-reader.ts";
import { FileProgress } from "./file-progress.ts";
import { type Complaints, FilePass, type FileSource, isAmbiguous } from "./read-file.ts";
import type { Row } from "./row.ts";

/** Events are committed when there are this many, or when they have waited this long for more. */
const EVENTS_PER_COMMIT = 5000;
const COMMIT_AFTER_MS = 200;

export interface IngestPorts extends EventReaderPorts {
  spool: Spool;
  producer: Producer;
  shipper: Pick<Shipper, "drain">;
}

export interface IngestOptions extends ReadingOptions, Complaints, Omit<FileSource, "bytes"> {
  /** True for a pipe, whose lines are never taken for ones seen before. */
  alwaysNew: boolean;
}

export interface IngestCounts {
  accepted: number;
  skipped: number;
  rejected: number;
}

export const noCounts = (): IngestCounts => ({ accepted: 0, skipped: 0, rejected: 0 });

/** Appends a file's new events to the log, and adds the outcomes to `counts`. A bad row is rejected alone. */
export async function ingest(
  ports: IngestPorts,
  source: IngestOptions & FileSource,
  counts = noCounts(),
): Promise<IngestCounts> {
  const run = new IngestRun(ports, source, counts);
  try {
    for await (const rows of run.pass.rows(source.bytes)) await run.take(rows);
  } finally {
    await run.flush();
  }
  run.explainNothing();
  return counts;
}

/** Takes the rows of one file, in order from its first. */
export class IngestRun {
  readonly pass: FilePass<Reading>;
  private readonly counts: IngestCounts;
  private readonly ports: IngestPorts;
  private readonly options: IngestOptions;
  private readonly progress: FileProgress | undefined;
  /** How many rows were skipped for each reason, until one has done anything else. */
  private skips: Map<string, number> | undefined = new Map();
  private events: Activity[] = [];
  private hasBegun = false;
  private timer: NodeJS.Timeout | undefined;
  private shipped: Promise<void> = Promise.resolve();

  constructor(ports: IngestPorts, options: IngestOptions, counts: IngestCounts) {
    this.pass = new FilePass<Reading>(() => new EventReader(ports, options), options);
    this.counts = counts;
    this.ports = ports;
    this.options = options;
    this.progress = options.alwaysNew ? undefined : new FileProgress(ports.spool, ports.workspace);
  }

  async take(rows: Row[]): Promise<void> {
    // A run that died may have left lines in the spool, whose notes can be read only once they are shipped.
    if (this.progress && !this.hasBegun) await this.ports.shipper.drain();
    this.hasBegun = true;
    for (const row of rows) {
      if (this.progress?.advance(row.identity ?? row.text ?? "")) {
        this.counts.skipped++;
        this.skips = undefined;
        continue;
      }
      const reading = this.pass.reader.read(row);
      this.keep(row, isAmbiguous(reading) ? await this.pass.settle(row, rows) : reading);
    }
    this.timer ??= setTimeout(() => this.commit(), COMMIT_AFTER_MS);
    if (this.events.length < EVENTS_PER_COMMIT) return;
    // Reading runs at most one commit ahead of the log, so the spool stays small.
    await this.shipped;
    this.commit();
  }

  /** Resolves once every event so far is in the log. */
  flush(): Promise<void> {
    this.commit();
    return this.shipped;
  }

  /** For a file that has ended with no event, new or known, and with no rejection to say why. */
  explainNothing(): void {
    if (!this.skips) return;
    const reasons = [...this.skips].map(([reason, rows]) => `${reason} (${rows})`).join(", ");
    this.options.onWarning?.(
      undefined,
      `no event, since ${reasons ? `every row is skipped: ${reasons}` : "it has no rows"}`,
    );
  }

  private keep({ number, text }: Row, reading: Reading): void {
    if (reading.kind === "not-an-event") this.skips?.set(reading.reason, (this.skips.get(reading.reason) ?? 0) + 1);
    else this.skips = undefined;
    if (reading.kind === "event") {
      if (reading.warning) this.options.onWarning?.(number, reading.warning);
      reading.event.id ??= this.progress?.lineId ?? null;
      if (reading.needsOrderedTime) reading.event.time = this.ports.producer.orderedTime(reading.event.time);
      this.progress?.note();
      this.events.push(reading.event);
    } else if (reading.kind === "rejected") {
      this.counts.rejected++;
      this.options.onRejected(number, reading, text);
    } else {
      this.counts.skipped++;
    }
  }

  private commit(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.events.length === 0) return;
    const sent = this.ports.producer.appendAll(this.events, this.progress?.takeNotes());
    this.counts.accepted += this.events.length;
    this.events = [];
    this.shipped = Promise.all([sent, this.shipped]).then(() => this.ports.shipper.drain());
    // A failure is thrown where `shipped` is next awaited.
    this.shipped.catch(() => {});
  }
}
