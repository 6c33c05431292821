import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Engine } from "../sql/engine.ts";

/** The archive takes local files. */
export function saveJson(engine: Engine, value: object, save: (file: string) => Promise<unknown>): Promise<void> {
  return engine.session(async ({ folder }) => {
    const file = join(folder, "value.json");
    await writeFile(file, `${JSON.stringify(value, null, 2)}\n`);
    await save(file);
  });
}
