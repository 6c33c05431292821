import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Engine } from "../sql/engine.ts";

/** The archive takes local files. */
export function saveJson<T>(engine: Engine, value: object, save: (file: string) => Promise<T>): Promise<T> {
  return engine.session(async ({ folder }) => {
    const file = join(folder, "value.json");
    await writeFile(file, `${JSON.stringify(value, null, 2)}\n`);
    return save(file);
  });
}
