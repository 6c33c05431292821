import { chunks } from "../core/collections.ts";
import { Outage } from "../core/errors.ts";
import { MAX_SUBJECTS_PER_READ } from "../core/limits.ts";
import { pause } from "../core/waiting.ts";
import type { Counts } from "./counts.ts";

const MAX_STREAMS = 1000;
const MAX_WATCHED_SUBJECTS = 20_000;
/** Unsent, beyond what the system has taken. A first round of the most subjects and metrics is sent whatever its size. */
const MAX_BACKLOG_BYTES = 256 * 1024;
const ROUND_MS = 200;
/** Rounds take at most this share of the process's time, and come less often if they must. */
const MAX_SHARE = 0.25;
const MAX_PAUSE_MS = 2000;
/** Proxies close a response that is silent for long. */
const HEARTBEAT_MS = 15_000;

export interface Sink {
  readonly writableLength: number;
  write(text: string): unknown;
  destroy(): unknown;
  once(event: "close", listener: () => void): unknown;
}

interface Stream {
  sink: Sink;
  /** For each subject, what was last sent of it. */
  sent: Map<string, string>;
  sentAt: number;
  isAllowed(): Promise<boolean>;
}

/** Sends counts as server-sent events. One read a round serves every stream, and only what has changed is sent. */
export class CountStreams {
  private readonly read: (subjects: string[]) => Promise<Counts[]>;
  private readonly streams = new Set<Stream>();

  constructor(read: (subjects: string[]) => Promise<Counts[]>) {
    this.read = read;
  }

  /** Throws, before `open` is called, if there is no room. `isAllowed` is asked before anything is sent. */
  add(subjects: string[], isAllowed: Stream["isAllowed"], open: () => Sink): void {
    if (this.streams.size >= MAX_STREAMS || new Set([...this.watched(), ...subjects]).size > MAX_WATCHED_SUBJECTS) {
      throw new Outage(
        "overloaded",
        `A server has at most ${MAX_STREAMS} streams, of ${MAX_WATCHED_SUBJECTS} subjects.`,
      );
    }
    const stream = { sink: open(), sent: new Map(subjects.map((subject) => [subject, ""])), sentAt: 0, isAllowed };
    this.streams.add(stream);
    stream.sink.once("close", () => this.streams.delete(stream));
  }

  /** One round, and the pause after it. */
  async step(signal?: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const streams = [...this.streams];
    const updates = new Map<string, { state: string; event: string }>();
    for (const subjects of chunks([...this.watched()], MAX_SUBJECTS_PER_READ)) {
      for (const counts of await this.read(subjects)) {
        const state = JSON.stringify([counts.counts, counts.reasons]);
        updates.set(counts.subject, { state, event: `data: ${JSON.stringify(counts)}\n\n` });
      }
    }
    await Promise.all(streams.map((stream) => this.send(stream, updates)));
    const restMs = (performance.now() - startedAt) * (1 / MAX_SHARE - 1);
    await pause(Math.min(Math.max(ROUND_MS, restMs), MAX_PAUSE_MS), signal);
  }

  endAll(): void {
    for (const { sink } of this.streams) sink.destroy();
  }

  private watched(): Set<string> {
    return new Set([...this.streams].flatMap(({ sent }) => [...sent.keys()]));
  }

  private async send(stream: Stream, updates: Map<string, { state: string; event: string }>): Promise<void> {
    const { sink, sent } = stream;
    let text = "";
    for (const [subject, before] of sent) {
      const update = updates.get(subject);
      if (!update || update.state === before) continue;
      sent.set(subject, update.state);
      text += update.event;
    }
    if (text === "" && performance.now() - stream.sentAt < HEARTBEAT_MS) return;
    if (sink.writableLength > MAX_BACKLOG_BYTES || !(await stream.isAllowed())) return void sink.destroy();
    sink.write(text || ":\n\n");
    stream.sentAt = performance.now();
  }
}
