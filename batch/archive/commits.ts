import { createHash, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { groupBy } from "../../core/collections.ts";
import { Outage, tooNew, unlessMissing } from "../../core/errors.ts";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { commitName, parseCommitted, writeFolder } from "../../schemas/archive-layout.ts";
import { COMMIT_FILE, PUBLICATION, type Publication } from "../../schemas/commits.ts";
import { hex } from "../../schemas/history-keys.ts";
import type { Engine } from "../sql/engine.ts";
import { saveJson } from "./save-json.ts";

/** How often a run starts again because another has committed first. */
const MAX_ATTEMPTS = 8;
export const WRITES_AT_ONCE = 8;
const NOTHING_PUBLIC: Publication = { moves: [], dropped: [] };

export interface Series<State> {
  folder: string;
  shape: z.ZodType<State>;
  /** The files that a state needs. */
  filesOf(state: State): { name: string }[];
}

export interface Commit<State> extends Publication {
  /** 0 before the first. */
  number: number;
  /** Undefined before the first, and if the file is damaged. */
  state: State | undefined;
  /** What the folder held once this commit stood. */
  listed: string[];
}

let idsMade = 0;
/** One process's ids sort in the order that they were made, so that a seed repeats a simulation. */
export const newFileId = (): string => hex(idsMade++ % 2 ** 24, 6) + randomBytes(5).toString("hex");
const digest = (body: unknown): string => createHash("sha256").update(JSON.stringify(body)).digest("hex");

/**
 * A series of numbered files, of which the highest says what is current. Each is created only if absent, so of two runs
 * that start from the same one, one wins. Files are written first, in folders that carry the number they are meant for.
 */
export class Commits<State> {
  private readonly store: ArchiveStore;
  private readonly engine: Engine;
  private readonly series: Series<State>;

  constructor(store: ArchiveStore, engine: Engine, series: Series<State>) {
    this.store = store;
    this.engine = engine;
    this.series = series;
  }

  async latest(): Promise<Commit<State>> {
    const { number, listed } = await this.list();
    if (number === 0) return { number, listed, state: undefined, ...NOTHING_PUBLIC };
    try {
      return { number, listed, ...(await this.read(number)) };
    } catch (error) {
      if (await this.isOvertaken({ number })) return this.latest();
      throw error;
    }
  }

  async isOvertaken({ number }: Pick<Commit<State>, "number">): Promise<boolean> {
    return (await this.list()).number !== number;
  }

  /** For one write that is to be part of the commit after `base`. */
  newFolder(base: Commit<State>): string {
    return writeFolder(this.series.folder, base.number + 1, newFileId());
  }

  /** Undefined if another has followed `base` first. `base` must have been settled. */
  async commit(base: Commit<State>, state: State, publication = NOTHING_PUBLIC): Promise<Commit<State> | undefined> {
    const [body, number] = [{ state, ...publication }, base.number + 1];
    const isCreated = await saveJson(this.engine, { sha256: digest(body), body }, (file) =>
      this.store.createIfAbsent(commitName(this.series.folder, number), file),
    );
    // A number is also free once later commits have removed it.
    const now = await this.list();
    if (isCreated && now.number === number) return { ...now, ...body };
    // Its files may hold a person who has been erased since.
    await this.settle(await this.latest());
    return undefined;
  }

  /** Brings the public folders in line with a commit, and removes what came before it. Anybody may, at any time. */
  async settle({ number, state, listed, moves, dropped }: Commit<State>): Promise<void> {
    if (!state) return;
    const held = new Set(listed);
    const waiting = moves.filter(({ from }) => held.has(from));
    await sideBySide(dropped, WRITES_AT_ONCE, (name) => this.store.remove(name));
    await sideBySide(waiting, WRITES_AT_ONCE, ({ from, to }) => this.store.move(from, to));

    const needed = new Set([commitName(this.series.folder, number)]);
    for (const { name } of this.series.filesOf(state)) needed.add(name);
    const decided = listed.filter((name) => parseCommitted(name).number <= number);
    for (const [write, names] of groupBy(decided, (name) => parseCommitted(name).write)) {
      const spare = names.filter((name) => !needed.has(name));
      if (write !== undefined && spare.length === names.length) await this.store.removeFolder(write);
      else for (const name of spare) await this.store.remove(name);
    }
  }

  private async list(): Promise<{ number: number; listed: string[] }> {
    const listed = (await this.store.list(this.series.folder)).sort();
    const numbers = listed.map(parseCommitted).flatMap(({ number, write }) => (write || !number ? [] : number));
    return { number: Math.max(0, ...numbers), listed };
  }

  private async read(number: number): Promise<Publication & { state: State | undefined }> {
    const name = commitName(this.series.folder, number);
    const text = await unlessMissing(readFile(await this.store.localPath(name), "utf8"));
    if (text === undefined) throw tooNew(`The commit ${number} in ${this.series.folder} has gone, or`);
    const file = COMMIT_FILE.safeParse(parseOrNull(text)).data;
    if (!file || file.sha256 !== digest(file.body ?? null)) return { state: undefined, ...NOTHING_PUBLIC };
    return PUBLICATION.and(z.object({ state: this.series.shape })).parse(file.body);
  }
}

function parseOrNull(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Repeats an attempt that gives undefined, which it does when it has lost to another's commit. */
export async function untilCommitted<T>(what: string, attempt: () => Promise<T | undefined>): Promise<T> {
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new Outage("busy", `Other runs keep committing ${what} first. Try again when they have finished.`);
}

/** For a reader, who settles nothing: some files of a commit, under the names that they had when it was read. */
export function asTheyLie<File extends { name: string }>({ listed, moves }: Commit<unknown>, files: File[]): File[] {
  const held = new Set(listed);
  const unmoved = new Map(moves.flatMap(({ from, to }) => (held.has(from) ? [[to, from]] : [])));
  return files.map((file) => ({ ...file, name: unmoved.get(file.name) ?? file.name }));
}
