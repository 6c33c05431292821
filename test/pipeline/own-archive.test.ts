import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { thaw } from "../support/frozen-installation.ts";
import { cli, fileOf, totals } from "../support/run-cli.ts";
import { click, like, times } from "../support/world.ts";

const POST = "post:hello";
const WRONG = { status: 3, error: { code: "wrong-archive", message: expect.stringContaining("TALLYHOUSE_ARCHIVE") } };
const at = (env, archive) => ({ ...env, TALLYHOUSE_ARCHIVE: archive });
const ingest = (env, count, more = []) =>
  cli(env, "ingest", fileOf([...times(count, () => click(POST, { id: crypto.randomUUID() })), ...more]));

async function reconciled(count, settings = {}) {
  const env = at(newEnvironment({ TALLYHOUSE_PARTITIONS: "1", ...settings }), tempDir());
  await ingest(env, count, [like(POST, "ada")]);
  expect(await cli(env, "reconcile")).toMatchObject({ status: 0 });
  return env;
}

function copyOf(folder) {
  const copy = tempDir();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** Changes one bit of the text in the first file under the folder that has it, and gives a function that undoes that. */
function flip(folder, text) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const path = paths.sort().find((each) => /\.(parquet|members)$/.test(each) && readFileSync(each).includes(text));
  const [sound, bytes] = [readFileSync(path), readFileSync(path)];
  bytes[bytes.indexOf(text) + text.length - 1] ^= 2;
  writeFileSync(path, bytes);
  return () => writeFileSync(path, sound);
}

test("every command refuses an archive that is not the installation's, and a moved one stays usable", async () => {
  const env = await reconciled(100);
  const other = at(env, tempDir());
  for (const command of [
    ["erase", "ada"],
    ["reconcile", "--full"],
    ["accept-gaps"],
    ["replay"],
    ["sql", "FROM events"],
  ]) {
    expect(await cli(other, ...command), command[0]).toMatchObject(WRONG);
  }
  expect(await cli(other, "status")).toMatchObject({
    status: 1,
    stores: expect.arrayContaining([expect.objectContaining({ error: WRONG.error })]),
  });
  expect(readdirSync(other.TALLYHOUSE_ARCHIVE)).toEqual([]);

  const moved = at(env, join(tempDir(), "moved"));
  renameSync(env.TALLYHOUSE_ARCHIVE, moved.TALLYHOUSE_ARCHIVE);
  expect(await cli(moved, "reconcile", "--full")).toMatchObject({ status: 0, events: 101 });
});

test("a copy is usable until an erasure, which it would undo", async () => {
  const env = await reconciled(3);
  const copy = at(env, copyOf(env.TALLYHOUSE_ARCHIVE));
  expect(await cli(copy, "erase", "ada")).toMatchObject({ status: 0, removed: { words: 1 } });
  expect(await cli(env, "reconcile", "--full")).toMatchObject(WRONG);
  expect(await totals(env, "like", POST)).toEqual([0]);
});

test("accept-gaps lowers no count from an old copy, unless it is told to trust it", async () => {
  const env = await reconciled(100, { TALLYHOUSE_KEEP_LOG_DAYS: "0" });
  const old = at(env, copyOf(env.TALLYHOUSE_ARCHIVE));
  await ingest(env, 50);
  await cli(env, "reconcile");
  expect(await cli(old, "accept-gaps")).toMatchObject(WRONG);
  expect(await totals(env, "click", POST)).toEqual([150]);
  expect(await cli(old, "accept-gaps", "--trust-archive")).toMatchObject({ status: 0, gaps: [{ partition: 0 }] });
  expect(await totals(old, "click", POST)).toEqual([100]);
  expect(await cli(env, "reconcile")).toMatchObject(WRONG);
});

test("reconciled records that the archive has lost are not copied from the log again, where an erasure has left them", async () => {
  const env = await reconciled(3);
  rmSync(join(env.TALLYHOUSE_ARCHIVE, "activity"), { recursive: true });
  expect(await cli(env, "reconcile", "--full")).toMatchObject({ status: 3, error: { code: "archive-broken" } });
  expect(await cli(env, "accept-gaps", "--trust-archive")).toMatchObject({ status: 0, gaps: [], events: 4 });
});

test("no number is taken from a file with a flipped bit, and accept-gaps writes it again from the log", async () => {
  const env = await reconciled(5000);
  flip(join(env.TALLYHOUSE_ARCHIVE, "activity"), "post:h");
  const damaged = { status: 3, error: { code: "archive-damaged", message: expect.stringContaining("0.parquet") } };
  for (const command of [["reconcile", "--full"], ["verify"], ["explain", POST], ["sql", "FROM events"]]) {
    expect(await cli(env, ...command), command[0]).toMatchObject(damaged);
  }
  const copy = newEnvironment();
  expect(await cli(copy, "replay", "--from", env.TALLYHOUSE_ARCHIVE)).toMatchObject(damaged);
  expect(await totals(env, "click", POST, "post:jello")).toEqual([5000, 0]);
  expect(await cli(env, "accept-gaps")).toMatchObject(damaged);
  expect(await cli(env, "accept-gaps", "--trust-archive")).toMatchObject({
    status: 0,
    gaps: [],
    rewritten: [expect.any(String)],
  });
  expect(await cli(env, "verify")).toMatchObject({ status: 0, events: 5001 });
});

test("a damaged table of members is made again", async () => {
  const env = await reconciled(1);
  flip(join(env.TALLYHOUSE_ARCHIVE, "_tables"), "ada");
  await cli(env, "ingest", fileOf([like(POST, "ada", undefined, { id: "again" })]));
  expect(await cli(env, "reconcile")).toMatchObject({ status: 0, drift: 0 });
  expect(await totals(env, "like", POST)).toEqual([1]);
});

test("files of an earlier release get their checksums only once they agree with history", async () => {
  const env = newEnvironment();
  await thaw(env, "v1");
  const activity = join(env.TALLYHOUSE_DATA_DIR, "archive", "activity");
  expect(await cli(at(env, tempDir()), "reconcile")).toMatchObject(WRONG);

  const mend = flip(activity, "post:1");
  const unproved = { status: 3, error: { code: "archive-unproved" } };
  for (const command of [["reconcile"], ["sql", "FROM events"], ["explain", POST]]) {
    expect(await cli(env, ...command), command[0]).toMatchObject(unproved);
  }
  expect(await cli(newEnvironment(), "replay", "--from", join(activity, ".."))).toMatchObject(unproved);
  expect((await cli(env, "status")).stores).toContainEqual(
    expect.objectContaining({ error: expect.objectContaining(unproved.error) }),
  );
  mend();
  expect(await cli(env, "reconcile")).toMatchObject({ status: 0 });
  expect(await cli(env, "explain", POST)).toMatchObject({ status: 0 });
  flip(activity, "post:1");
  expect(await cli(env, "reconcile", "--full")).toMatchObject({ status: 3, error: { code: "archive-damaged" } });
});
