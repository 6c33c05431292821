import { expect, test } from "vitest";
import { EVENTUALLY } from "../support/run-cli.ts";
import { sharedStores } from "../support/stores.ts";

const { presence } = await sharedStores();

test("a worker is listed until it leaves or its word runs out", async () => {
  await presence.announce("stage", "b", 600_000);
  await presence.announce("stage", "a", 600_000);
  await presence.announce("stage", "brief", 50);
  await presence.announce("another", "c", 600_000);
  await expect.poll(() => presence.workers("stage"), EVENTUALLY).toEqual(["a", "b"]);
  await presence.leave("stage", "a");
  expect(await presence.workers("stage")).toEqual(["b"]);
});
