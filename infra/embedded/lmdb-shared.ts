import type { Database } from "lmdb";
import { MINUTE_MS } from "../../core/limits.ts";
import type { SharedValues } from "../../core/ports/shared-values.ts";
import type { LmdbFile } from "./lmdb-file.ts";

const PRUNE_EVERY_MS = MINUTE_MS;

export class LmdbShared implements SharedValues {
  private readonly file: LmdbFile;
  private readonly values: Database<{ text: string; until: number }, string>;
  private prunedAt = 0;

  constructor(file: LmdbFile) {
    this.file = file;
    this.values = file.table("shared.v1", { encoding: "json" });
  }

  async add(name: string, amount: number, keepMs: number): Promise<number> {
    return Number(await this.change(name, keepMs, (text = "0") => String(Number(text) + amount)));
  }

  offer(name: string, text: string, keepMs: number): Promise<string> {
    return this.change(name, keepMs, (first = text) => first);
  }

  private change(name: string, keepMs: number, next: (text: string | undefined) => string): Promise<string> {
    return this.file.write(() => {
      const now = Date.now();
      if (Math.abs(now - this.prunedAt) > PRUNE_EVERY_MS) this.prune(now);
      const stored = this.values.get(name);
      const current = stored && stored.until > now ? stored : undefined;
      const text = next(current?.text);
      if (text !== current?.text) this.values.putSync(name, { text, until: current?.until ?? now + keepMs });
      return text;
    });
  }

  private prune(now: number): void {
    this.prunedAt = now;
    for (const { key, value } of [...this.values.getRange()]) if (value.until <= now) this.values.removeSync(key);
  }
}
