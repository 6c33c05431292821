import { readFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "lmdb";
import { expect, onTestFinished, test } from "vitest";
import { LmdbFile } from "../../infra/embedded/lmdb-file.ts";
import { tempDir } from "../support/environment.ts";
import { seededRandom } from "../support/seeded-random.ts";

const GONE = "gone7";

function openFile() {
  const file = new LmdbFile(join(tempDir(), "data.mdb"));
  onTestFinished(() => file.close());
  return { file, hasRemains: () => readFileSync(file.path).includes(GONE) };
}

test.each([
  ["binary", (name) => Buffer.from(name)],
  ["ordered-binary", (name) => [7, name]],
])("deleted rows leave no byte, with %s keys, and writes made meanwhile are kept", async (keyEncoding, keyOf) => {
  const { file, hasRemains } = openFile();
  const table = file.table("rows", { encoding: "string", keyEncoding });
  const random = seededRandom(1);
  // Long keys make a tree of three levels or more, and some values take pages of their own.
  const rows = Array.from({ length: 20_000 }, (_, index) => {
    const owner = random.chance(0.2) ? GONE : "stays";
    return [`${10_000 + index} ${owner} ${"k".repeat(100)}`, owner.repeat(random.pick([1, 1, 1, 30, 2000]))];
  });
  const kept = rows.filter(([name]) => !name.includes(GONE));
  await file.write(() => {
    for (const [name, value] of rows) table.putSync(keyOf(name), value);
  });
  await file.write(() => {
    for (const [name] of rows) if (name.includes(GONE)) table.removeSync(keyOf(name));
  });
  expect(hasRemains()).toBe(true);

  const add = (name) => {
    kept.push([name, "new".repeat(5000)]);
    return file.writeDurably(() => table.putSync(keyOf(name), "new".repeat(5000)));
  };
  await Promise.all([add("a"), file.wipeRemains(GONE), add("b")]);
  await add("c");
  expect(hasRemains()).toBe(false);
  expect(file.read(() => table.getCount())).toBe(kept.length);
  expect(file.read(() => kept.filter(([name, value]) => table.get(keyOf(name)) !== value))).toEqual([]);
});

test("nothing is wiped under a reader that still has an older state", async () => {
  const { file, hasRemains } = openFile();
  const table = file.table("rows", { encoding: "string" });
  await file.write(() => table.putSync("key", GONE));
  const other = open({ path: file.path, noSubdir: true });
  onTestFinished(() => other.close());
  const rows = other.openDB("rows", { encoding: "string" });
  const transaction = rows.useReadTransaction();
  await file.write(() => table.removeSync("key"));

  await expect(file.wipeRemains(GONE)).rejects.toThrow("still reading");
  expect(rows.get("key", { transaction })).toBe(GONE);
  transaction.done();
  await file.wipeRemains(GONE);
  expect(hasRemains()).toBe(false);
});
