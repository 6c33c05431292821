import { execFile } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { copyOfSource } from "../support/copy-of-source.ts";

test("a build replaces only what has changed, and one that fails leaves the program as it was", async () => {
  const dir = copyOfSource();
  symlinkSync(resolve("node_modules"), join(dir, "node_modules"));
  const run = async (...args) => (await promisify(execFile)(process.execPath, args, { cwd: dir })).stdout.trim();
  const build = () => run("--import", "tsx", "tools/build/main.ts");
  const stateOf = (name) => statSync(join(dir, "dist", name));
  const files = () =>
    readdirSync(join(dir, "dist"), { recursive: true })
      .filter((name) => stateOf(name).isFile())
      .map((name) => `${name} ${stateOf(name).mtimeMs}`);

  await build();
  rmSync(join(dir, "dist/core/errors.js"));
  await build();
  const first = files();
  await build();
  expect(files()).toEqual(first);

  writeFileSync(join(dir, "dist/left-over.js"), "");
  appendFileSync(join(dir, "core/waiting.ts"), "export const ADDED = 1;\n");
  await build();
  const second = files();
  const changed = second.filter((file) => !first.includes(file)).map((file) => file.split(" ")[0]);
  expect(changed.sort()).toEqual([".source", "core/waiting.d.ts", "core/waiting.js"]);
  expect(existsSync(join(dir, "dist/left-over.js"))).toBe(false);

  appendFileSync(join(dir, "cli/main.ts"), "not ( TypeScript");
  await expect(build()).rejects.toThrow();
  expect(files()).toEqual(second);
  expect(await run("dist/cli/main.js", "--version")).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
});
