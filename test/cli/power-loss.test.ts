import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openApi } from "../support/api.ts";
import { tempDir } from "../support/environment.ts";
import { ingestInto } from "../support/files.ts";
import { fileOf } from "../support/run-cli.ts";
import { click } from "../support/world.ts";

const PRODUCER = new URL("../../dist/app/producer/producer.js", import.meta.url);
const canTrace = spawnSync("strace", ["-o", "/dev/null", "true"]).status === 0;

test("every write but a redirect's click asks the spool for the disk", async () => {
  const { world, shorten, visit, post, send, call } = await openApi();
  await shorten({ alias: "x" });
  const appends = world.watch("spool.append");
  await post(click("post:1"));
  await send("PUT", "/v1/subjects/post:1/likes/a");
  await call("/v1/posts", { author: "a", body: "b" });
  await ingestInto(world, "type,subject\nclick,post:1\n");
  await visit("x");
  expect(appends.map(([, { needsDisk }]) => needsDisk)).toEqual([true, true, true, true, false]);
});

test.runIf(canTrace)("sends share one sync, and resolve after it and those of the spool's new folders", async () => {
  const silent = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => silent.close());
  const address = `127.0.0.1:${silent.address().port}`;
  const dataDir = join(realpathSync(tempDir()), "data");
  const trace = join(tempDir(), "trace");
  const program = `
    import { writeSync } from "node:fs";
    import { openProducer } from ${JSON.stringify(PRODUCER)};
    const servers = { kafkaBrokers: ["${address}"], schemaRegistryUrl: "http://${address}" };
    const producer = await openProducer({ dataDir: ${JSON.stringify(dataDir)}, ...servers });
    writeSync(1, "opened");
    await Promise.race(Array.from({ length: 100 }, () => producer.send({ type: "click", subject: "post:1" })));
    writeSync(1, "answered");
    process.kill(process.pid, "SIGKILL");`;
  // The disk is made slow, so that an answer which did not wait for it would come first.
  const options = [
    "-fyz",
    "-o",
    trace,
    "-e",
    "trace=fsync,fdatasync,write",
    "-e",
    "inject=fdatasync:delay_enter=100ms",
  ];
  spawnSync("strace", [...options, process.execPath, fileOf(program, "program.mjs")], { timeout: 60_000 });

  const steps = [...readFileSync(trace, "utf8").matchAll(/sync\(\d+<(.+)>\)|"(opened|answered)"/g)].map(
    ([, synced, said]) => synced ?? said,
  );
  const segments = join(dataDir, "spool", "segments");
  const segment = expect.stringMatching(/segments\/.*\.0\.v1$/);
  const opened = steps.indexOf("opened");
  expect(steps.slice(opened, opened + 4)).toEqual(["opened", segment, segments, "answered"]);
  expect(steps.slice(0, opened)).toEqual(expect.arrayContaining([dirname(segments), dataDir, dirname(dataDir)]));
});
