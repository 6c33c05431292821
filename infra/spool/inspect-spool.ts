import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Spool } from "../../core/ports/spool.ts";
import { STATE_FILE } from "../../schemas/spool/spool-state.ts";
import { ExistingFile } from "../embedded/existing-file.ts";
import { SEGMENTS_FOLDER, SegmentFolder } from "./segment-folder.ts";
import { DATABASE_FILE, SpoolDatabase } from "./spool-database.ts";
import { StateFile } from "./state-file.ts";

export interface SpoolReading extends Pick<Spool, "shortfalls"> {
  backlog(): { bytes: number };
  /** Throws the halt that shipping is at. */
  check(): void;
}

/** The spool as it is now, or undefined if there is none. It creates and changes nothing. */
export async function inspectSpool(folder: string): Promise<SpoolReading | undefined> {
  const ifThere = <T>(name: string, open: (path: string) => T): T | undefined =>
    existsSync(join(folder, name)) ? open(join(folder, name)) : undefined;
  if (!existsSync(folder)) return undefined;
  const file = ifThere(DATABASE_FILE, (path) => new ExistingFile(path));
  const state = ifThere(STATE_FILE, (path) => new StateFile(path, "read"));
  const segments = ifThere(SEGMENTS_FOLDER, (path) => new SegmentFolder(path));
  try {
    const bytes = (segments?.backlog().bytes ?? 0) + (file ? new SpoolDatabase(file).backlog().bytes : 0);
    const shortfalls = state?.shortfalls() ?? [];
    return { backlog: () => ({ bytes }), shortfalls: () => shortfalls, check: () => void segments?.oldest(0) };
  } finally {
    state?.close();
    await file?.close();
  }
}
