import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { balanceNote, decodeBalanceNote, decodeFollowNote, followNote } from "../../schemas/spool/spool-notes.ts";
import { importClaim } from "../../serving/links/transfer/opening-balances.ts";
import { ingestInto } from "../support/files.ts";
import { openWorld } from "../support/world.ts";

const FOLDER = "test/frozen-notes";

/** Each file is what one version noted in the spool for its own inputs, and is never edited. */
test.each(readdirSync(FOLDER))("the notes of %s are still understood", async (name) => {
  const { files, follow, balance, notes } = JSON.parse(readFileSync(`${FOLDER}/${name}`, "utf8"));
  const world = await openWorld();
  const { producer, spool } = world.installation;
  await producer.appendAll([], new Map(Object.entries(notes).map(([key, note]) => [key, Buffer.from(note)])));
  for (const file of files) expect(await ingestInto(world, file)).toMatchObject({ accepted: 0, rejected: 0 });
  expect(await ingestInto(world, `${files[0]}click,a:3\n`)).toEqual({ accepted: 1, skipped: 2, rejected: 0 });
  expect(decodeFollowNote(spool.note(followNote(follow.path, 0)[0]))).toBe(follow.since);
  expect(decodeBalanceNote(spool.note(balanceNote(importClaim(balance.key, balance.url), "due")[0]))).toBe("sent");
});
