import { readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HEAD } from "../../schemas/spool/segment.ts";
import { canMount, smallDisk } from "../support/small-disk.ts";
import { appendTexts, openSpool, segmentsIn, shipAll } from "../support/spools.ts";

const TEXTS = ["first", "second\0\0", "third\0\0"];

const age = (path) => utimesSync(path, 1, 1);

/** One segment's bytes as its writer leaves them when it is killed, and when it closes. Each entry notes its own text. */
async function writtenSegment() {
  const { spool: writer, folder } = openSpool();
  const ends = [];
  for (const text of TEXTS) {
    await writer.append(Buffer.from(text), { notes: new Map([["last", Buffer.from(text)]]) });
    ends.push(readFileSync(segmentsIn(folder)[0]).length);
  }
  const [path] = segmentsIn(folder);
  const killed = readFileSync(path);
  await writer.close();
  const closed = readFileSync(path);
  const { spool } = openSpool(folder);
  function leave(bytes) {
    writeFileSync(path, bytes);
    age(path);
  }
  return { spool, folder, ends, killed, closed, leave };
}

test.each([
  ["a kill", (bytes, at) => bytes.subarray(0, at)],
  ["a loss of power that leaves zeros", (bytes, at) => Buffer.concat([bytes.subarray(0, at)], bytes.length)],
])("after %s at any byte, the whole entries are shipped with their notes, and nothing is left", async (_, cutAt) => {
  const { spool, folder, ends, killed, leave } = await writtenSegment();
  for (let at = 0; at <= killed.length; at++) {
    leave(cutAt(killed, at));
    const whole = TEXTS.filter((_, index) => ends[index] <= at);
    expect([await shipAll(spool), spool.note("last")?.toString()], `at ${at}`).toEqual([whole, whole.at(-1)]);
    for (const path of segmentsIn(folder)) age(path);
    expect([await shipAll(spool), segmentsIn(folder)]).toEqual([[], []]);
  }
});

test.each(["killed", "closed"])(
  "a flipped bit in any byte of a %s writer's frames halts there, and giving up loses that entry alone",
  async (how) => {
    const { spool, folder, ends, leave, ...segment } = await writtenSegment();
    for (let at = HEAD.bytes; at < ends.at(-1); at++) {
      const bytes = Buffer.from(segment[how]);
      bytes[at] ^= 1 << (at % 8);
      leave(bytes);
      const hit = ends.findIndex((end) => at < end);
      const shipped = [];
      await expect(shipAll(spool, shipped), `at ${at}`).rejects.toMatchObject({ code: "spool-damaged" });
      expect(shipped).toEqual(TEXTS.slice(0, hit));
      await expect(shipAll(spool)).rejects.toThrow("accept-gaps");
      expect(spool.skipDamage().bytes).toBe(ends[hit] - (ends[hit - 1] ?? HEAD.bytes));
      expect([await shipAll(spool, shipped), spool.skipDamage()]).toEqual([TEXTS.toSpliced(hit, 1), undefined]);
      spool.retire();
      expect(segmentsIn(folder)).toEqual([]);
    }
  },
);

test("a flipped bit in the head loses nothing", async () => {
  const { spool, closed, leave } = await writtenSegment();
  for (let at = 0; at < HEAD.bytes; at++) {
    const bytes = Buffer.from(closed);
    bytes[at] ^= 1 << (at % 8);
    leave(bytes);
    expect(await shipAll(spool)).toEqual(TEXTS);
  }
});

test("a closed segment that is cut short, as by a copy that did not finish, halts", async () => {
  const { spool, folder, closed, leave } = await writtenSegment();
  for (let at = HEAD.bytes; at < closed.length; at++) {
    leave(closed.subarray(0, at));
    await expect(shipAll(spool), `at ${at}`).rejects.toMatchObject({ code: "spool-damaged" });
    spool.skipDamage();
    expect([await shipAll(spool), segmentsIn(folder)]).toEqual([[], []]);
  }
});

test("a loss of power may leave a hole after the last sync, and none before it", async () => {
  const { spool: writer, folder } = openSpool();
  await writer.append(Buffer.from("synced"), { needsDisk: true });
  const [path] = segmentsIn(folder);
  const synced = readFileSync(path).length;
  await appendTexts(writer, "in the hole".repeat(100), "beyond it");
  const bytes = readFileSync(path);
  await writer.close();
  rmSync(path);
  const { spool } = openSpool(folder);
  const leaveWithHoleAt = (at) =>
    writeFileSync(path.replace(/\.\w*(?=\.0\.v1$)/, ".earlier"), Buffer.from(bytes).fill(0, at, 512));

  leaveWithHoleAt(HEAD.bytes);
  await expect(shipAll(spool)).rejects.toMatchObject({ code: "spool-damaged" });
  leaveWithHoleAt(synced);
  expect(await shipAll(spool)).toEqual(["synced"]);
});

test.runIf(canMount)("a spool whose disk is full is still shipped, with its notes", async () => {
  const disk = await smallDisk();
  const { spool } = openSpool(join(disk.path, "spool"));
  const note = Buffer.alloc(200_000, 1);
  await spool.append(Buffer.from("noted"), { notes: new Map([["long", note]]), needsDisk: true });
  disk.fill();
  expect([await shipAll(spool), spool.note("long").equals(note)]).toEqual([["noted"], true]);
  await spool.close();
});
