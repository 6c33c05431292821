import { execFile } from "node:child_process";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { copyOfSource } from "../support/copy-of-source.ts";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { fileOf, serveProgram } from "../support/run-cli.ts";

/** These install from the npm registry, or from npm's cache of it. */

const CONSUMER = `
import { Tallyhouse } from "tallyhouse/client";
import { openProducer } from "tallyhouse/producer";
declare const process: { argv: [string, string, string, string] };
const client = new Tallyhouse({ url: process.argv[2], key: process.argv[3] });
const total: number | undefined = (await client.counts.get("post:1")).counts.click?.total;
// @ts-expect-error The types are real, and not any.
void (() => client.track({ subject: 1 }));
console.log(total, typeof openProducer);`;

/** Without the settings that `npm test` hands down about its own package. */
const plainEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_local|package)/.test(name)),
);
const run = async (cwd, program, args, env = plainEnv) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout.trim();

const SOURCES = {
  async "npm pack"(dir) {
    symlinkSync(resolve("node_modules"), join(dir, "node_modules"));
    return join(dir, (await run(dir, "npm", ["pack", "--silent"])).split("\n").at(-1));
  },
  async "a git URL"(dir) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Test"]]) await run(dir, "git", args);
    return `git+file://${dir}`;
  },
};

test.each(Object.keys(SOURCES))(
  "installed from %s, it counts, serves the dashboard and has its types",
  async (name) => {
    const source = await SOURCES[name](copyOfSource());
    const project = tempDir();
    writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
    await run(project, "npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", source]);
    expect(existsSync(join(project, "node_modules/tallyhouse/infra/alerts.yaml"))).toBe(true);

    const program = join(project, "node_modules/.bin/tallyhouse");
    const env = { PATH: process.env.PATH, ...newEnvironment({ TALLYHOUSE_PARTITIONS: "1" }) };
    const tallyhouse = async (...args) => JSON.parse(await run(project, program, [...args, "--json"], env));
    await tallyhouse("ingest", fileOf("type,subject\nclick,post:1\nclick,post:1\n"));
    expect(await tallyhouse("reconcile")).toMatchObject({ events: 2, drift: 0 });

    const { url, key } = await serveProgram(program, env);
    expect(await (await fetch(`${url}/dashboard/`)).text()).toContain("main.js");
    expect((await fetch(`${url}/dashboard/main.js`)).status).toBe(200);

    writeFileSync(join(project, "use.ts"), CONSUMER);
    await run(project, resolve("node_modules/.bin/tsc"), ["--strict", "--module", "nodenext", "use.ts"]);
    expect(await run(project, process.execPath, ["use.js", url, key])).toBe("2 function");
  },
);
