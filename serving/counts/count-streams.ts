import type { ApiKey } from "../../core/access/api-keys.ts";
import { chunks, groupBy } from "../../core/collections.ts";
import { Outage, OverLimit } from "../../core/errors.ts";
import { MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import { pause } from "../../core/waiting.ts";
import { DEFAULT_WORKSPACE, workspaceOf } from "../../schemas/access/workspace-names.ts";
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

type Holder = Pick<ApiKey, "hash" | "workspace">;

interface Stream {
  /** The key that opened it. */
  holder: Holder;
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

  /** `read` gets the subjects of one workspace. */
  constructor(read: (subjects: string[]) => Promise<Counts[]>) {
    this.read = read;
  }

  /**
   * Throws, before `open` is called, if there is no room. A key gets at most half of what the others leave, and so does a workspace
   * other than `default`, so that one which leaks streams does not shut the rest out. `isAllowed` is asked before anything is sent.
   */
  add(holder: Holder, subjects: string[], isAllowed: Stream["isAllowed"], open: () => Sink): void {
    const all = { streams: this.streams.size + 1, subjects: new Set([...watchedBy(this.streams), ...subjects]).size };
    if (all.streams > MAX_STREAMS || all.subjects > MAX_WATCHED_SUBJECTS) {
      throw new Outage(
        "overloaded",
        `A server has at most ${MAX_STREAMS} streams, of ${MAX_WATCHED_SUBJECTS} subjects.`,
      );
    }
    const isOverHalf = (total: number, ofOthers: number, most: number): boolean =>
      total - ofOthers > Math.ceil((most - ofOthers) / 2);
    const checkShare = (who: string, field: keyof Holder): void => {
      const others = [...this.streams].filter((stream) => stream.holder[field] !== holder[field]);
      const isWithin =
        !isOverHalf(all.streams, others.length, MAX_STREAMS) &&
        !isOverHalf(all.subjects, watchedBy(others).size, MAX_WATCHED_SUBJECTS);
      if (isWithin) return;
      const message = `This ${who} has its share of the server's streams, or of their subjects. Close one first.`;
      throw new OverLimit("too-many-streams", message, HEARTBEAT_MS);
    };
    checkShare("key", "hash");
    if (holder.workspace !== DEFAULT_WORKSPACE) checkShare("workspace", "workspace");
    const sent = new Map(subjects.map((subject) => [subject, ""]));
    const stream = { holder, sink: open(), sent, sentAt: 0, isAllowed };
    this.streams.add(stream);
    stream.sink.once("close", () => this.streams.delete(stream));
  }

  /** One round, and the pause after it. */
  async step(signal?: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const streams = [...this.streams];
    const updates = new Map<string, { state: string; event: string }>();
    for (const subjects of chunks([...watchedBy(streams)], MAX_SUBJECTS_PER_READ)) {
      const readOf = async (some: string[]): Promise<void> => {
        for (const [at, counts] of (await this.read(some)).entries()) {
          const state = JSON.stringify([counts.counts, counts.reasons]);
          updates.set(some[at] as string, { state, event: `data: ${JSON.stringify(counts)}\n\n` });
        }
      };
      await Promise.all([...groupBy(subjects, workspaceOf).values()].map(readOf));
    }
    await Promise.all(streams.map((stream) => this.send(stream, updates)));
    const restMs = (performance.now() - startedAt) * (1 / MAX_SHARE - 1);
    await pause(Math.min(Math.max(ROUND_MS, restMs), MAX_PAUSE_MS), signal);
  }

  endAll(): void {
    for (const { sink } of this.streams) sink.destroy();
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

function watchedBy(streams: Iterable<Stream>): Set<string> {
  const subjects = new Set<string>();
  for (const { sent } of streams) for (const subject of sent.keys()) subjects.add(subject);
  return subjects;
}
