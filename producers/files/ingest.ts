import { IMPORTED_VISIT, type PastClicks } from "../../core/ports/past-clicks.ts";
import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import { type Rejection, rejection } from "../events/parse-event.ts";
import type { Producer } from "../spool/producer.ts";
import type { Shipper } from "../spool/shipper.ts";
import { compareFile, hasOwnId } from "./compare-file.ts";
import { EventReader, type EventReaderPorts, type Reading, type ReadingOptions } from "./event-reader.ts";
import { FileProgress } from "./file-progress.ts";
import { VersionNotes } from "./file-versions.ts";
import { type Complaints, FilePass, type FileSource, isAmbiguous, UNREADABLE_FILE } from "./read-file.ts";
import { identityOfRow, type Row } from "./row.ts";

/** Events are committed when there are this many, or when they have waited this long for more. */
const EVENTS_PER_COMMIT = 5000;
const COMMIT_AFTER_MS = 200;

const IN_BALANCE = rejection(
  "in-balance",
  `its link was imported with an opening balance, which has this visit; to count visits instead, run \`tallyhouse retract --where "type = 'balance' AND subject = 'link:KEY'"\` and ingest the file again`,
);

export interface IngestPorts extends EventReaderPorts {
  spool: Spool;
  producer: Producer;
  shipper: Pick<Shipper, "drain">;
  pastClicks: PastClicks;
}

export interface IngestOptions extends ReadingOptions, Complaints, Omit<FileSource, "bytes"> {
  /** True for a pipe, whose lines are never taken for ones seen before. */
  alwaysNew: boolean;
  /** Absolute. With it, a file that can be read twice is first compared with those that were ingested. */
  path?: string | undefined;
  /** The file is none of those that it resembles. */
  asNew?: boolean | undefined;
  /** The events above this line are counted already. */
  fromLine?: number | undefined;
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
  const doubt = await unsettledDoubt(ports, source);
  if (doubt) {
    counts.rejected++;
    source.onRejected(1, doubt);
    return counts;
  }
  const run = new IngestRun(ports, source, counts);
  try {
    for await (const rows of run.pass.rows(source.bytes)) await run.take(rows);
  } finally {
    await run.flush();
  }
  run.explainNothing();
  return counts;
}

async function unsettledDoubt(ports: IngestPorts, source: IngestOptions): Promise<Rejection | undefined> {
  const { path, reopen, asNew, fromLine } = source;
  if (path === undefined || !reopen || fromLine !== undefined) return undefined;
  await ports.shipper.drain();
  const { doubt, freshStart } = await compareFile(ports, path, { ...source, bytes: reopen() });
  if (!asNew) return doubt;
  if (freshStart) await ports.producer.appendAll([], new Map([freshStart]));
  return undefined;
}

const isImportedVisit = ({ properties }: Activity): boolean =>
  properties?.[IMPORTED_VISIT.property] === IMPORTED_VISIT.value;

/** Takes the rows of one file, in order from its first. */
export class IngestRun {
  readonly pass: FilePass<Reading>;
  private readonly counts: IngestCounts;
  private readonly ports: IngestPorts;
  private readonly options: IngestOptions;
  private readonly progress: FileProgress | undefined;
  private readonly version: VersionNotes | undefined;
  /** How many rows were skipped for each reason, until one has done anything else. */
  private skips: Map<string, number> | undefined = new Map();
  private events: Activity[] = [];
  /** How many rows have notes that wait for a commit. Not all of them have an event. */
  private noted = 0;
  private hasBegun = false;
  private timer: NodeJS.Timeout | undefined;
  private shipped: Promise<void> = Promise.resolve();

  constructor(ports: IngestPorts, options: IngestOptions, counts: IngestCounts) {
    this.pass = new FilePass<Reading>(() => new EventReader(ports, options), options);
    this.counts = counts;
    this.ports = ports;
    this.options = options;
    const { alwaysNew, path } = options;
    this.progress = alwaysNew ? undefined : new FileProgress(ports.spool, ports.workspace, path);
    this.version = path === undefined ? undefined : new VersionNotes(ports.workspace, path);
  }

  async take(rows: Row[]): Promise<void> {
    // A run that died may have left lines in the spool, whose notes can be read only once they are shipped.
    if (this.progress && !this.hasBegun) await this.ports.shipper.drain();
    this.hasBegun = true;
    for (const row of rows) {
      if (this.progress?.advance(identityOfRow(row))) {
        this.version?.add(row, this.progress.lineId, "known");
        this.counts.skipped++;
        this.skips = undefined;
        continue;
      }
      let reading = this.pass.reader.read(row);
      if (isAmbiguous(reading)) reading = await this.pass.settle(row, rows);
      if (reading.kind === "event" && isImportedVisit(reading.event) && (await this.isInBalance(reading.event)))
        reading = IN_BALANCE;
      this.keep(row, reading);
    }
    this.timer ??= setTimeout(() => this.commit(), COMMIT_AFTER_MS);
    if (this.noted < EVENTS_PER_COMMIT) return;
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

  private async isInBalance({ subject, time }: Activity): Promise<boolean> {
    const importedAt = (await this.ports.pastClicks.balanceTimes()).get(subject);
    return importedAt !== undefined && time <= importedAt;
  }

  private keep(row: Row, reading: Reading): void {
    const { number, text } = row;
    if (reading.kind === "not-an-event") this.skips?.set(reading.reason, (this.skips.get(reading.reason) ?? 0) + 1);
    else this.skips = undefined;
    if (reading.kind === "event") {
      this.progress?.note();
      if (this.progress) this.version?.add(row, this.progress.lineId, hasOwnId(reading.event) ? "has-id" : "new");
      this.noted++;
      if (number < (this.options.fromLine ?? 0)) {
        this.counts.skipped++;
        return;
      }
      if (reading.warning) this.options.onWarning?.(number, reading.warning);
      reading.event.id ??= this.progress?.lineId ?? null;
      if (reading.needsOrderedTime) reading.event.time = this.ports.producer.orderedTime(reading.event.time);
      this.events.push(reading.event);
    } else if (reading.kind === "rejected") {
      this.counts.rejected++;
      this.options.onRejected(number, reading, text);
      if (reading.code === UNREADABLE_FILE && this.version) {
        this.version.breakOff();
        this.noted++;
      }
    } else {
      this.counts.skipped++;
    }
  }

  private commit(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.noted === 0) return;
    const notes = new Map([...(this.progress?.takeNotes() ?? []), ...(this.version?.notes() ?? [])]);
    const sent = this.ports.producer.appendAll(this.events, notes);
    this.counts.accepted += this.events.length;
    this.events = [];
    this.noted = 0;
    this.shipped = Promise.all([sent, this.shipped]).then(() => this.ports.shipper.drain());
    // A failure is thrown where `shipped` is next awaited.
    this.shipped.catch(() => {});
  }
}
