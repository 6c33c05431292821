import {
  appendFileSync,
  copyFileSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { follow } from "../../app/files/follow.ts";
import { Follower } from "../../producers/files/follower.ts";
import { noCounts } from "../../producers/files/ingest.ts";
import { isRotatedName } from "../../producers/files/rotated-files.ts";
import { BROWSER } from "../support/api.ts";
import { tempDir } from "../support/environment.ts";
import { ingestPorts } from "../support/files.ts";
import { openWorld, times } from "../support/world.ts";

const optionsFor = () => ({ alwaysNew: false, onRejected() {} });

async function openLog() {
  const world = await openWorld();
  const path = join(tempDir(), "access.log");
  const counts = noCounts();
  let written = 0;
  const line = () =>
    `192.0.2.1 - - [15/Feb/2024:12:00:00 +0000] "GET /a?${written++} HTTP/1.1" 302 0 "-" "${BROWSER}"\n`;
  const write = (count, suffix = "") => appendFileSync(path + suffix, times(count, line).join(""));
  function start() {
    const follower = new Follower(path, ingestPorts(world), optionsFor, counts);
    onTestFinished(() => follower.close());
    return follower;
  }
  /** `accepted` shows a repeat even where its id would hide it from the total. */
  async function expectAllOnce() {
    await world.process();
    expect([counts.accepted, counts.rejected, await world.total("link:a")]).toEqual([written, 0, written]);
  }
  return { world, path, counts, line, write, start, expectAllOnce };
}

test("a half-written line waits, and a renamed log is read for as long as it is written to", async () => {
  const { world, path, counts, line, write, start, expectAllOnce } = await openLog();
  write(2);
  const half = line();
  appendFileSync(path, half.slice(0, 70));
  const follower = start();
  await follower.step();
  expect(counts).toEqual({ accepted: 2, skipped: 0, rejected: 0 });
  appendFileSync(path, half.slice(70));
  renameSync(path, `${path}.1`);
  await follower.step();
  write(3);
  await follower.step();
  appendFileSync(`${path}.1`, line().trimEnd());
  await follower.step();
  world.clock.time += 61_000;
  for (const _ of [1, 2]) await follower.step();
  await expectAllOnce();
  expect(counts.skipped).toBe(0);
});

test("a log that is copied and emptied loses nothing, even if it grows past its old size unseen", async () => {
  const { path, line, write, start, expectAllOnce } = await openLog();
  write(3);
  const follower = start();
  await follower.step();
  for (const [copy, regrowth] of [
    [".1", 20],
    [".2", 1],
  ]) {
    write(2);
    copyFileSync(path, path + copy);
    truncateSync(path);
    write(regrowth);
    await follower.step();
    await expectAllOnce();
  }
  writeFileSync(path, `${"\0".repeat(70_000)}${line()}`);
  await follower.step();
  await expectAllOnce();
});

test("a restart reads what was rotated and packed meanwhile, and nothing from before the first start", async () => {
  const { world, path, write, start, expectAllOnce } = await openLog();
  writeFileSync(`${path}.9`, '{"type":"click","subject":"link:a"}\n');
  utimesSync(`${path}.9`, 1, 1);
  write(3);
  await start().step();
  write(2);
  writeFileSync(`${path}.2.gz`, gzipSync(readFileSync(path)));
  rmSync(path);
  write(4, ".1");
  write(1);
  const second = start();
  await second.step();
  await expectAllOnce();
  world.clock.time += 61_000;
  await second.step();
  write(1);
  renameSync(path, `${path}-20240216`);
  write(1);
  await start().step();
  await expectAllOnce();
});

test("following counts as it goes, waits for a log that is down, and takes the last lines when stopped", async () => {
  const { world, path, counts, write, expectAllOnce } = await openLog();
  write(1);
  const stop = new AbortController();
  const logger = { warn: () => restore() };
  const following = follow(
    { ...ingestPorts(world), logger },
    { files: [path], optionsFor, counts, signal: stop.signal },
  );
  await expect.poll(() => world.total("link:a"), { timeout: 90_000 }).toBe(1);
  const restore = world.cutOff("log.append");
  write(2);
  await expect.poll(() => world.hooks.size, { timeout: 90_000 }).toBe(0);
  write(1);
  stop.abort();
  await following;
  await expectAllOnce();
});

test("only a log's own rotations are taken for it", () => {
  const own = ["access.log.1", "access.log.2.gz", "access.log-20240215", "access-2024-02-15T12-00-00.000.log.gz"];
  const others = ["access.log", "access-2.log", "access.log.rejects", "error.log.1", "access.log.1.xz"];
  expect([...own, ...others].filter((name) => isRotatedName(name, "access.log"))).toEqual(own);
});
