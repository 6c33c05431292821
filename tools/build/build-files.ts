import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const DIST = "dist";
/** The hash of the source that `dist` was built from, and then the files that came of it, a line each. */
export const STAMP = join(DIST, ".source");
export const ROUTE_TYPES = join("producers", "client", "routes.generated.ts");

export function filesIn(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()).sort();
}

/** In one step, and only if it differs, so that a program which is running from it never meets half a file. */
export function replaceFile(path: string, content: Buffer, mode = 0o644): void {
  if (existsSync(path) && readFileSync(path).equals(content)) return;
  const draft = `${path}.${randomUUID()}.draft`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, content, { mode });
  renameSync(draft, path);
}
