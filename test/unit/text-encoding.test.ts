import { expect, test } from "vitest";
import { readEvents, sourceOf } from "../support/files.ts";

const table = (...names) =>
  Buffer.concat([
    Buffer.from("type,subject\n"),
    ...names.flatMap((name) => [Buffer.from("click,post:"), name, Buffer.from("\n")]),
  ]);
const western = (text) => Buffer.from(text, "latin1");
/** テスト and 日本語 in Shift JIS. */
const JAPANESE = [Buffer.from("836583588367", "hex"), Buffer.from("93fa967b8cea", "hex")];

async function read(bytes, encoding) {
  const warnings = [];
  const { readings } = await readEvents({ ...sourceOf(bytes), encoding, onWarning: (_, text) => warnings.push(text) });
  return [...readings.map(({ event, message }) => event?.subject ?? message), ...warnings];
}

test("another script is refused until its encoding is named, and so is a name that does not fit", async () => {
  // Then 구글 in EUC-KR, and Привет in Windows-1251.
  for (const name of [...JAPANESE, Buffer.from("b1b8b1db", "hex"), Buffer.from("cff0e8e2e5f2", "hex")]) {
    expect(await read(table(name))).toEqual([expect.stringContaining("give --encoding")]);
  }
  expect(await read(table(...JAPANESE), "shift_jis")).toEqual(["post:テスト", "post:日本語"]);
  expect(await read(table(...JAPANESE), "utf-8")).toEqual([expect.stringContaining("not utf-8")]);
});

test.each(["café", "Größe", "São João", "ÉTÉ", "þýðir", "£5", "ää"])(
  "%s in Windows-1252 is read, and that is said",
  async (name) => {
    expect(await read(table(Buffer.from("é"), western(name)))).toEqual([
      "post:é",
      `post:${name}`,
      expect.stringContaining("Windows-1252"),
    ]);
    expect(await read(table(western(name)), "windows-1252")).toEqual([`post:${name}`]);
  },
);

test("another script is found in a short word, far behind a Western one, and in a character that is cut short", async () => {
  const refusal = expect.stringContaining("--encoding");
  expect(await read(table(Buffer.from("ece8f0", "hex")))).toEqual([refusal]);
  const late = table(western("café"), ...Array(6000).fill(Buffer.from("a")), JAPANESE[0]);
  expect(await read(late)).toContainEqual(expect.stringContaining("neither UTF-8 nor Western"));
  const cut = table(Buffer.from("東京")).subarray(0, -2);
  expect([await read(cut), await read(cut, "utf-8")].map(([first]) => first)).toEqual([refusal, refusal]);
});

test("UTF-8 behind a Western row is read right wherever a chunk ends", async () => {
  const bytes = table(western("café"), Buffer.from("東京都渋谷区"));
  for (let size = 4; size < bytes.length; size++) {
    const { readings } = await readEvents(sourceOf(bytes, size));
    expect(
      readings.map(({ event }) => event?.subject),
      size,
    ).toEqual(["post:café", "post:東京都渋谷区"]);
  }
});
