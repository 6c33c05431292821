import { expect, test } from "vitest";
import { positionOf } from "../../schemas/log/position.ts";
import { collect, sharedStores } from "../support/stores.ts";

const { history } = await sharedStores();
const row = (key, offset, value = "v") => ({ key, stamp: positionOf(1023, offset), value });
const get = async (...keys) => [...(await history.get(keys)).values()];

test("any key and value come back as written, and missing rows are left out", async () => {
  const rows = [row("a/b?c=d&e,f*%20\tT", 1, "é😀"), row("😀 +", 2, "")];
  await history.put(rows);
  expect(await get(rows[0].key, "missing", rows[1].key)).toEqual(rows);
  expect(await get("missing")).toEqual([]);
});

test("a row never goes back to an older cut, and the same cut overwrites it", async () => {
  await history.put([row("guarded", 5, "new")]);
  await history.put([row("guarded", 4, "old")]);
  expect(await get("guarded")).toEqual([row("guarded", 5, "new")]);
  await history.put([row("guarded", 5, "repaired")]);
  expect(await get("guarded")).toEqual([row("guarded", 5, "repaired")]);
});

test("a cleared row keeps its guard", async () => {
  await history.put([row("cleared", 5, "")]);
  await history.put([row("cleared", 4, "old")]);
  expect(await get("cleared")).toEqual([row("cleared", 5, "")]);
});

test("thousands of long keys are read and scanned whole, with their witnesses", async () => {
  const rows = Array.from({ length: 4500 }, (_, index) => row(`many-${String(index).padStart(200, "0")}`, index));
  await history.put([...rows, row("many.", 1), row("witness", 1)]);
  const found = await history.get(
    rows.map(({ key }) => key),
    ["witness", "absent"],
  );
  expect(rows.map(({ key }) => found.get(key))).toEqual(rows);
  expect([found.get("witness"), found.get("absent")]).toEqual([row("witness", 1), undefined]);
  expect(await collect(history.scan({ from: rows[0].key, to: "many." }))).toEqual(rows);
  expect(await collect(history.keys({ from: rows[0].key, to: "many." }))).toEqual(rows.map(({ key }) => key));
  expect(await collect(history.scan({ from: "none", to: "nonf" }))).toEqual([]);
});

test("a removed row is gone and stays so up to its stamp, and a newer one is not removed", async () => {
  const [gone, newer] = ["gone/é?\t+", "newer"];
  await history.put([row(gone, 3), row(newer, 9)]);
  await history.remove([row(gone, 5), row(newer, 5)]);
  await history.put([row(gone, 5)]);
  expect(await get(gone, newer)).toEqual([row(newer, 9)]);
  await history.put([row(gone, 6)]);
  expect(await get(gone)).toEqual([row(gone, 6)]);
});
