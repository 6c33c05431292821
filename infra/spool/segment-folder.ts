import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { groupBy, sum } from "../../core/collections.ts";
import { tooNew } from "../../core/errors.ts";
import { BOOT, machineTime } from "../../core/machine-time.ts";
import type { Backlog, SpoolEntry } from "../../core/ports/spool.ts";
import { isDraft, parseSegmentFile, SEGMENT_VERSION, type SegmentName } from "../../schemas/spool/segment.ts";
import { SegmentDamage, SegmentFile, type SegmentState } from "./segment-file.ts";

export const SEGMENTS_FOLDER = "segments";

/**
 * A segment that has nothing more to ship is sealed after this long without a change. A writer that lives only has to
 * begin another. One that ends in a part of a frame is sealed sooner, since whoever drains the spool waits for that.
 */
const SEAL_AFTER_MS = { whole: 5000, torn: 200 };

type Stamped = SpoolEntry & { stamp: number; boot: string };

/** The segments of all writers, as one queue. */
export class SegmentFolder {
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  backlog(): Backlog {
    const waiting = this.chains()
      .flat()
      .flatMap((segment) => {
        const state = segment.state();
        return state ? { segment, shipped: state.shipped, end: Math.max(state.size, state.length) } : [];
      });
    return {
      bytes: sum(waiting.map(({ shipped, end }) => Math.max(0, end - shipped))),
      bytesLeft: () => sum(waiting.map(({ segment, end }) => Math.max(0, end - (segment.state()?.shipped ?? end)))),
    };
  }

  /** At least one, if there is one. An entry comes after all that any process had appended when it was begun. */
  oldest(maxBytes: number): SpoolEntry[] {
    // One that is appended during the reading may follow another that the reading has missed.
    const horizon = machineTime();
    const isTooNew = ({ stamp, boot }: Stamped): boolean => boot === BOOT && horizon < stamp && stamp <= machineTime();
    const queues = this.chains().flatMap((chain) => {
      const rest = waitingIn(chain);
      const head: Stamped | undefined = rest.next().value;
      return head ? { head, rest } : [];
    });
    const entries: SpoolEntry[] = [];
    for (let bytes = 0; queues.length > 0; ) {
      const first = queues.reduce((best, each) => (comesBefore(each.head, best.head) ? each : best));
      bytes += first.head.pack.length;
      if (isTooNew(first.head) || (bytes > maxBytes && entries.length > 0)) break;
      entries.push(first.head);
      try {
        first.head = first.rest.next().value;
      } catch (error) {
        // It is thrown again once what is before it has been shipped.
        if (error instanceof SegmentDamage) break;
        throw error;
      }
      if (!first.head) queues.splice(queues.indexOf(first), 1);
    }
    return entries;
  }

  isShipped({ file, end }: SpoolEntry): boolean {
    return (this.segment(file).state()?.shipped ?? end) >= end;
  }

  markShipped(entries: SpoolEntry[]): void {
    for (const [file, end] of new Map(entries.map(({ file, end }) => [file, end]))) this.segment(file).markShipped(end);
  }

  sealAll(): void {
    for (const segment of this.chains().flat()) segment.seal();
    this.removeDrafts(SEAL_AFTER_MS.torn);
  }

  /** Deletes the segments that are done with, each writer's in order. */
  sweep(): void {
    for (const chain of this.chains()) chain.every(removeIfDone);
  }

  /** What a process that was killed at that moment has left. Nobody was told that it had been written. */
  removeDrafts(idleMs = SEAL_AFTER_MS.whole): void {
    for (const path of readdirSync(this.path).flatMap((file) => (isDraft(file) ? join(this.path, file) : []))) {
      const { mtimeMs = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
      if (Math.abs(Date.now() - mtimeMs) >= idleMs && mtimeMs > 0) rmSync(path, { force: true });
    }
  }

  private segment(file: string): SegmentFile {
    return new SegmentFile(this.path, parseSegmentFile(file) as SegmentName);
  }

  /** Each writer's segments in order, and the writers from the oldest on. */
  private chains(): SegmentFile[][] {
    const segments = readdirSync(this.path)
      .sort()
      .flatMap((file) => {
        const name = parseSegmentFile(file);
        if (name && name.version > SEGMENT_VERSION) throw tooNew(`The spool's file ${file}`);
        return name ? new SegmentFile(this.path, name) : [];
      });
    return [...groupBy(segments, ({ name }) => name.writer).values()].map((chain) =>
      chain.sort((a, b) => a.name.number - b.name.number),
    );
  }
}

/** Stamps compare only within one start of the machine. Among earlier starts, the order of the writers stands. */
function comesBefore(entry: Stamped, ofOlderWriter: Stamped): boolean {
  return entry.boot === ofOlderWriter.boot ? entry.stamp < ofOlderWriter.stamp : ofOlderWriter.boot === BOOT;
}

/** A listing can miss a file that is made while it runs. Shipping past that one would lose it to the producer's mark. */
function* waitingIn(chain: SegmentFile[]): Generator<Stamped> {
  const [first] = chain as [SegmentFile];
  if (first.hasEarlier()) return;
  for (const [index, segment] of chain.entries()) {
    const { file, name } = segment;
    if (name.number !== first.name.number + index) return;
    const state = segment.state();
    for (const frame of state ? segment.frames(state) : []) yield { ...frame, file, boot: name.boot };
  }
}

function removeIfDone(segment: SegmentFile): boolean {
  const state = segment.state();
  if (!state) return true;
  const mayGrow = !state.isSealed && state.idleMs < SEAL_AFTER_MS[state.shipped < state.size ? "torn" : "whole"];
  if (mayGrow || hasFrames(segment, state)) return false;
  if (state.isSealed) segment.remove();
  else segment.seal();
  return state.isSealed || removeIfDone(segment);
}

function hasFrames(segment: SegmentFile, state: SegmentState): boolean {
  try {
    return !segment.frames(state).next().done;
  } catch (error) {
    if (error instanceof SegmentDamage) return true;
    throw error;
  }
}
