import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pause } from "../../core/waiting.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, fileOf, startCli, totals } from "../support/run-cli.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { openSpool, SHIPPER, segmentsIn, textsOf } from "../support/spools.ts";
import { click, openWorld } from "../support/world.ts";

const FILE_SPOOL = new URL("../../dist/infra/spool/file-spool.js", import.meta.url);

/** Prints the number of each entry once the spool has it. Some are long, so that a kill can fall inside their write. */
const WRITER = `
  import { writeSync } from "node:fs";
  import { setImmediate } from "node:timers/promises";
  import { FileSpool } from ${JSON.stringify(FILE_SPOOL)};
  const [folder, name] = process.argv.slice(2);
  const spool = new FileSpool(folder, 2 ** 30);
  for (let number = 0; number < 5000; number++) {
    await spool.append(Buffer.from(\`\${name} \${number}\`.padEnd(number % 50 === 49 ? 2 ** 20 : 20)));
    writeSync(1, \`\${number}\\n\`);
    await setImmediate();
  }`;

test("writers that are killed while their segments are sealed and deleted lose nothing that they have answered", async () => {
  const random = seededRandom("kills");
  const { spool, folder } = openSpool();
  const program = fileOf(WRITER, "writer.mjs");
  const [answered, firstCopies] = [new Map(), new Map()];
  async function ship() {
    const entries = await spool.claim(SHIPPER, 2 ** 22, 0);
    for (const [name, number] of textsOf(entries).map((text) => text.trim().split(" "))) {
      const next = firstCopies.get(name) ?? 0;
      expect(Number(number)).toBeLessThanOrEqual(next);
      if (Number(number) === next) firstCopies.set(name, next + 1);
    }
    await spool.release(SHIPPER, entries);
    spool.retire();
    await pause(0);
  }
  async function writeAndDie(slot) {
    for (const round of [1, 2, 3]) {
      const writer = startCli({}, [folder, `${slot}${round}`], program);
      await Promise.race([once(writer.child.stdout, "data"), writer.ended]);
      await pause(random.int(20, 200));
      const { stdout, stderr } = await writer.kill();
      expect(stderr).toBe("");
      answered.set(`${slot}${round}`, stdout.split("\n").length - 1);
    }
  }
  let isWriting = true;
  const writing = Promise.all(["a", "b", "c"].map(writeAndDie)).finally(() => (isWriting = false));
  while (isWriting || spool.backlog().bytes > 0) await ship();
  await writing;
  await ship();
  for (const [name, count] of answered) expect([0, 1], name).toContain(firstCopies.get(name) - count);
  expect([answered.size, segmentsIn(folder)]).toEqual([9, []]);
});

test("a damaged spool halts what ships it and fails status, until accept-gaps gives up the damaged entry", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "1" });
  const world = await openWorld({ env, now: new Date().toISOString() });
  world.cutOff("spool.claim");
  for (const subject of ["post:lost", "post:kept"]) await world.append(click(subject)).catch(() => {});
  const [path] = segmentsIn(join(env.TALLYHOUSE_DATA_DIR, "spool"));
  writeFileSync(path, readFileSync(path, "latin1").replace("post:lost", "post:most"), "latin1");

  const error = { code: "spool-damaged", message: expect.stringContaining(path) };
  expect(await cli(env, "count", "post:kept")).toMatchObject({ status: 3, error });
  expect(await cli(env, "status")).toMatchObject({
    status: 1,
    stores: expect.arrayContaining([{ name: "spool", ok: false, error, risks: [] }]),
  });
  expect(await cli(env, "accept-gaps")).toMatchObject({ status: 0, spool: [{ file: path }], lostClicks: 0 });
  expect(await totals(env, "click", "post:lost", "post:most", "post:kept")).toEqual([0, 0, 1]);
});
