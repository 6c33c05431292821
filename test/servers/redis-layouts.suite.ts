import { expect, onTestFinished, test } from "vitest";
import { FAULTS } from "../../tools/chaos/faults.ts";
import { askRedis } from "../../tools/stack/servers/redis.ts";
import { openApi } from "../support/api.ts";
import { tempDir } from "../support/environment.ts";
import { startRedis } from "../support/redis-layouts.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { click, openWorld, times } from "../support/world.ts";

const SUBJECTS = times(8, (index) => `post:${index}`);

test.each(["sentinel", "cluster"])("with a Redis %s, counts, links and feeds outlast a failover", async (layout) => {
  const { stack, settings } = await startRedis(tempDir(), layout, onTestFinished);
  const api = await openApi({ world: await openWorld({ partitions: 3, env: settings }) });
  async function round(number) {
    await api.post(SUBJECTS.map((subject) => click(subject)));
    await api.call("/v1/posts", { author: "a", id: number, body: "" });
    const { key } = await api.shorten();
    const state = async () => [
      (await api.call(`/v1/counts?subject=${SUBJECTS.join("&subject=")}`)).items.map(
        ({ partial, counts }) => partial || counts.click.total,
      ),
      await api.call("/v1/users/a/feed").then(({ partial, items }) => partial || items.length),
      (await api.visit(key)).status,
    ];
    await expect.poll(state, EVENTUALLY).toEqual([SUBJECTS.map(() => number), number, 302]);
  }
  await round(1);
  await Promise.all([FAULTS["Redis failover"]({ site: { stack }, pick: ([first]) => first }), round(2)]);
  await round(3);
});

test("a partition whose slot is half moved is neither read nor written, and is whole afterwards", async () => {
  const { stack, settings } = await startRedis(tempDir(), "cluster", onTestFinished);
  const world = await openWorld({ partitions: 1, env: settings });
  await world.send(...SUBJECTS.map((subject) => click(subject)));

  const slot = await askRedis(stack.ports.redis, "CLUSTER", "KEYSLOT", "{0}");
  const owners = (await askRedis(stack.ports.redis, "CLUSTER", "SLOTS")).map(([first, last, [, port, id]]) => ({
    hasIt: first <= slot && slot <= last,
    ask: (...command) => askRedis(port, ...command),
    port,
    id,
  }));
  const [from, to] = [true, false].map((wanted) => owners.find(({ hasIt }) => hasIt === wanted));
  const move = (keys) => from.ask("MIGRATE", "127.0.0.1", to.port, "", 0, 5000, "KEYS", ...keys);
  const keys = await from.ask("CLUSTER", "GETKEYSINSLOT", slot, 1000);
  await to.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", from.id);
  await from.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", to.id);
  await move(keys.filter((key) => key.includes(":r:")));

  await expect(world.send(click("post:0"))).rejects.toMatchObject({ code: "store-unavailable" });
  expect(await world.total("post:0")).toMatchObject({ reasons: ["live-unavailable"] });
  await move(keys);
  for (const node of [to, from]) await node.ask("CLUSTER", "SETSLOT", slot, "NODE", to.id);
  await world.process();
  expect(await Promise.all(SUBJECTS.map((subject) => world.total(subject)))).toEqual([2, 1, 1, 1, 1, 1, 1, 1]);
});
