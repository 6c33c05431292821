import { cp, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Rules that can be taken out of a build, each with the faults that should then make the checker fail. */
export const BREAKAGES = {
  checkpoint: {
    file: "infra/redis/apply.lua",
    from: "if stored[1] ~= request.from then",
    to: "if not stored[1] then",
    shownBy: ["Redis restarts empty", "SIGKILL processor"],
  },
  marks: {
    file: "core/counts/duplicates.js",
    from: "return sequence <= mark;",
    to: "return false;",
    shownBy: ["cut connections"],
  },
  spool: {
    file: "producers/spool/shipper.js",
    from: "await this.recordsOf(entries));",
    to: "await this.recordsOf(entries)).catch(() => {});",
    shownBy: ["broker lost"],
  },
  seam: {
    file: "core/counts/merge.js",
    from: "copy.stamp >= state.floor",
    to: "true",
    shownBy: ["SIGSTOP batch"],
  },
};

export type Breakage = keyof typeof BREAKAGES;

/** The built command line: a copy in `dir`, so that another build does not disturb a run, without the rule if one is named. */
export async function programWith(breakage: Breakage | undefined, dir: string): Promise<string> {
  for (const name of ["dist", "package.json"]) await cp(join(ROOT, name), join(dir, name), { recursive: true });
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"));
  if (breakage) {
    const { file, from, to } = BREAKAGES[breakage];
    const text = await readFile(join(dir, "dist", file), "utf8");
    if (!text.includes(from)) throw new Error(`${file} no longer has the text: ${from}`);
    await writeFile(join(dir, "dist", file), text.replace(from, to));
  }
  return join(dir, "dist/cli/main.js");
}
