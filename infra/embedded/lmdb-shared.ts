import type { Database } from "lmdb";
import { MINUTE_MS } from "../../core/limits.ts";
import type { Share, SharedValues } from "../../core/ports/shared-values.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { stillRunning, type Term, termOf } from "./terms.ts";

const PRUNE_EVERY_MS = MINUTE_MS;

type Value = Term & { text: string };

export class LmdbShared implements SharedValues {
  private readonly file: LmdbFile;
  private readonly values: Database<Value, string>;
  private pruneAt = 0;

  constructor(file: LmdbFile) {
    this.file = file;
    this.values = file.table("shared.v1", { encoding: "json" });
  }

  add(name: string, amount: number, keepMs: number): Promise<number> {
    return this.write(() => Number(this.change(name, keepMs, (text = "0") => String(Number(text) + amount))));
  }

  setShare(name: string, share: Share, keepMs: number): Promise<number> {
    const shareName = `${name}:${share.holder}`;
    return this.write(() => {
      const others = Math.max(0, Number(this.current(name)?.text ?? 0) - Number(this.current(shareName)?.text ?? 0));
      if (others + share.amount > share.limit) return others;
      this.change(name, keepMs, () => String(others + share.amount));
      this.values.putSync(shareName, { ...termOf(share.keepMs), text: String(share.amount) });
      return others;
    });
  }

  offer(name: string, text: string, keepMs: number): Promise<string> {
    return this.write(() => this.change(name, keepMs, (first = text) => first));
  }

  advance(name: string, time: number, maxLeadMs: number): Promise<number> {
    return this.write(() => {
      const stored = Number(this.current(name)?.text);
      if (stored >= time && stored <= time + maxLeadMs) return stored;
      this.values.putSync(name, { ...termOf(maxLeadMs), text: String(time) });
      return time;
    });
  }

  private write<T>(task: () => T): Promise<T> {
    return this.file.write(() => {
      if (performance.now() >= this.pruneAt) this.prune();
      return task();
    });
  }

  private current(name: string): Value | undefined {
    const stored = this.values.get(name);
    return stored && stillRunning()(stored) ? stored : undefined;
  }

  private change(name: string, keepMs: number, next: (text: string | undefined) => string): string {
    const current = this.current(name);
    const text = next(current?.text);
    if (text !== current?.text) this.values.putSync(name, { ...(current ?? termOf(keepMs)), text });
    return text;
  }

  private prune(): void {
    this.pruneAt = performance.now() + PRUNE_EVERY_MS;
    const isRunning = stillRunning();
    for (const { key, value } of [...this.values.getRange()]) if (!isRunning(value)) this.values.removeSync(key);
  }
}
