import { expect, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { pastClicksOf } from "../../batch/audit/past-clicks.ts";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { importPorts, ingestInto, sourceOf } from "../support/files.ts";
import { click, openWorld } from "../support/world.ts";

/** Shlink has the same clicks in its export of links and in its export of visits. */

const LINKS = [
  "shortCode,longUrl,visits",
  ...["a,5", "b,1", "c,0"].map((row) => row.replace(",", ",https://a.example/,")),
];
const visit = (key, day, isBot = false) => `${day}T12:00:00+00:00,${isBot},https://s.example/${key}`;
const PAST = [
  visit("a", "2024-02-01"),
  visit("a", "2024-02-02"),
  visit("a", "2024-02-03", true),
  visit("b", "2024-02-01"),
  visit("b", "2024-02-02"),
  visit("c", "2024-02-01"),
];

/** Kafka stamps a record by its own clock. */
const open = () => openWorld({ partitions: 2, now: new Date().toISOString() });
const importAll = (world) => importLinks(importPorts(world), { ...sourceOf(LINKS.join("\n")), ownerOf: () => "test" });
const retract = ({ installation }, where) =>
  new Audits(installation).retract({ workspace: "default", where, timeoutMs: 60_000, author: "ops", reason: "moved" });

async function ingestVisits(world, rows) {
  const rejected = [];
  const onRejected = (line, { code }) => rejected.push([line, code]);
  await ingestInto(world, ["date,potentialBot,visitedUrl", ...rows].join("\n"), { onRejected });
  return rejected;
}

async function totals(world) {
  await world.process();
  return Promise.all(["a", "b", "c"].map((key) => world.total(`link:${key}`)));
}

test.each([
  ["counted", (world) => world.process()],
  ["reconciled", (world) => world.reconcile()],
  ["not counted yet", () => {}],
])("a balance leaves out the visits that are %s, and no other click", async (_, settle) => {
  const world = await open();
  await ingestVisits(world, PAST);
  await world.send(click("link:a"));
  await settle(world);
  await importAll(world);
  expect(await totals(world)).toEqual([6, 2, 1]);
  await world.wipe("spool");
  await importAll(world);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await totals(world)).toEqual([6, 2, 1]);
});

test("a visit that a balance has is rejected, until that balance is retracted", async () => {
  const world = await open();
  await importAll(world);
  expect(await ingestVisits(world, PAST)).toEqual([2, 3, 4, 5, 6].map((line) => [line, "in-balance"]));
  expect(await totals(world)).toEqual([5, 1, 1]);
  await retract(world, "type = 'balance' AND subject = 'link:a'");
  expect(await ingestVisits(world, PAST)).toEqual([5, 6].map((line) => [line, "in-balance"]));
  expect(await totals(world)).toEqual([2, 1, 1]);
});

test("a visit from after the import counts", async () => {
  const world = await open();
  await importAll(world);
  world.clock.time += 3 * 86_400_000;
  const dayBefore = new Date(world.clock.time - 86_400_000).toISOString().slice(0, 10);
  expect(await ingestVisits(world, [visit("a", dayBefore)])).toEqual([]);
  expect(await totals(world)).toEqual([6, 1, 0]);
});

test("retracted visits are in the balance again, and another workspace has none of either", async () => {
  const world = await open();
  await ingestVisits(world, PAST);
  await retract(world, "subject = 'link:b'");
  await importAll(world);
  expect(await totals(world)).toEqual([5, 1, 1]);
  const other = pastClicksOf(world.installation, "acme");
  expect([(await other.balanceTimes()).size, (await other.visits()).size]).toEqual([0, 0]);
});
