import { expect, test } from "vitest";
import { replay, verify } from "../../app/batch/batch-runs.ts";
import { entityRows, linkKey } from "../../schemas/history-keys.ts";
import { openApi, TARGET } from "../support/api.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { collect } from "../support/stores.ts";

test("verify finds links and keys that differ from their commands, and a full run repairs them at running edges", async () => {
  const { world, shorten, visit, call } = await openApi();
  const { history } = world.stores;
  for (const alias of ["bent", "lost", "sound"]) await shorten({ alias });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });

  const [bent, lost] = (await history.get([linkKey("bent"), linkKey("lost")])).values();
  const [key] = await collect(history.scan(entityRows("api-key")));
  await history.put([
    { ...bent, value: bent.value.replace(TARGET, "https://elsewhere.example/") },
    { ...lost, value: "?" },
    { ...bent, key: linkKey("ghost") },
    { ...key, value: key.value.replace('"deletedAt":null', '"deletedAt":1') },
  ]);
  await world.stores.linkCache.forget(["bent", "lost"]);
  expect(await visit("bent")).toMatchObject({ location: "https://elsewhere.example/" });
  const { differences, examples } = await verify(world.installation);
  expect([differences, ...examples.map(({ subject, served }) => `${subject.slice(0, 8)} ${served}`).sort()]).toEqual([
    4,
    "api-key: wrong",
    "link:ben wrong",
    "link:gho never created",
    "link:los wrong",
  ]);

  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 4 });
  await expect.poll(() => visit("bent"), EVENTUALLY).toMatchObject({ location: TARGET });
  expect([await visit("lost"), await visit("ghost"), await call("/v1/links")]).toMatchObject([
    { location: TARGET },
    { status: 404 },
    { status: 200 },
  ]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a replay restores a key whose row cannot be read, with which nothing else starts", async () => {
  const { world, stop } = await openApi();
  await stop();
  const [key] = await collect(world.stores.history.scan(entityRows("api-key")));
  await world.stores.history.put([{ ...key, value: "?" }]);
  await expect(world.restart()).rejects.toThrow("damaged");
  await replay(await world.foundation());
  await world.restart();
  expect(world.installation.directory.keysOf("default")).toMatchObject([{ name: "test" }]);
});
