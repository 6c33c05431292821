import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readLog } from "../../tools/stack/server-log.ts";
import { launch, runningPid, signal } from "../../tools/stack/server-process.ts";

const TOKEN = "tallyhouse-token-of-this-run";
const EVENTUALLY = { timeout: 60_000 };
const onLinux = test.runIf(process.platform === "linux");

const node = (script, ...args) => ({ program: process.execPath, args: ["--eval", script, ...args] });
const idle = (...args) => node("setTimeout(() => {}, 120_000)", ...args);

function newHome() {
  const home = mkdtempSync(join(tmpdir(), "tallyhouse-process-"));
  onTestFinished(() => {
    signal(home, "SIGKILL");
    rmSync(home, { recursive: true });
  });
  return home;
}

async function idOfOther({ program, args }) {
  const child = spawn(program, args, { stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child, "spawn");
  return child.pid;
}

onLinux("a server whose command line does not show its token is still found, and can be ended", async () => {
  const home = newHome();
  await launch(home, idle(), TOKEN);
  expect(runningPid(home)).toBeGreaterThan(0);
  signal(home, "SIGKILL");
  await expect.poll(() => runningPid(home), EVENTUALLY).toBeUndefined();
});

onLinux("a server that has ended is not running, even before its parent has collected it", async () => {
  const home = newHome();
  await launch(home, idle(TOKEN), TOKEN);
  const pid = runningPid(home);
  signal(home, "SIGKILL");
  // Node collects a child between turns of its event loop, so this waits within one.
  while (!readFileSync(`/proc/${pid}/status`, "utf8").includes("zombie"));
  expect(runningPid(home)).toBeUndefined();
});

test("another process that has been given a server's id is not taken for it", async () => {
  const home = newHome();
  await launch(home, node("", TOKEN), TOKEN);
  await expect.poll(() => runningPid(home), EVENTUALLY).toBeUndefined();
  const file = join(home, "server.pid");
  writeFileSync(file, readFileSync(file, "utf8").replace(/^\d+/, await idOfOther(idle())));
  expect(runningPid(home)).toBeUndefined();
});

test("a file of only an id and a token finds the process that shows the token", async () => {
  const home = newHome();
  const pid = await idOfOther(idle(TOKEN));
  writeFileSync(join(home, "server.pid"), `${pid}\n${TOKEN}\n`);
  await expect.poll(() => runningPid(home), EVENTUALLY).toBe(pid);
  writeFileSync(join(home, "server.pid"), `${pid}\nanother-token\n`);
  expect(runningPid(home)).toBeUndefined();
});

test.each([
  ["process.exit(7)", "The process ended with exit code 7.\n"],
  ["process.kill(process.pid, 'SIGKILL')", "The process ended with SIGKILL.\n"],
])("the log of a server that prints nothing says how it ended: %s", async (script, log) => {
  const home = newHome();
  await launch(home, node(script, TOKEN), TOKEN);
  await expect.poll(() => readLog(home), EVENTUALLY).toBe(log);
});
