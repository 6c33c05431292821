import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Wire } from "../../tools/chaos/wire.ts";
import { Worker } from "../../tools/chaos/worker.ts";
import { rememberedPorts } from "../../tools/stack/ports.ts";
import { askRedis } from "../../tools/stack/servers/redis.ts";
import { clientOf } from "../support/api.ts";
import { newEnvironment, stack, tempDir } from "../support/environment.ts";
import { startRedis } from "../support/redis-layouts.ts";
import { cli, EVENTUALLY, serve } from "../support/run-cli.ts";
import { click } from "../support/world.ts";

test("cut off from home, a second site redirects from its replica and takes events, which count afterwards", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2" });
  const { key } = await cli(env, "keys", "create", "--name", "test");
  const server = await serve(env, key);
  const home = clientOf(server.url, key);
  await home.shorten({ alias: "cached" });

  const wire = await Wire.to(Object.values(stack.ports));
  onTestFinished(() => wire.close());
  const replica = await startRedis(tempDir(), "single", onTestFinished);
  const askReplica = (...command) => askRedis(replica.stack.ports.redis, ...command);
  await askReplica("REPLICAOF", "127.0.0.1", wire.relays[stack.ports.redis]);
  await expect.poll(() => askReplica("INFO", "replication"), EVENTUALLY).toContain("master_link_status:up");

  const dir = tempDir();
  const port = (await rememberedPorts(dir, ["edge"])).edge;
  const edge = new Worker({
    name: "edge",
    program: fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url)),
    args: ["serve", "--role", "api", "--port", String(port)],
    env: {
      ...env,
      TALLYHOUSE_REDIS_REPLICA_URL: replica.settings.TALLYHOUSE_REDIS_URL,
      RELAYS: JSON.stringify(wire.relays),
    },
    dir,
  });
  onTestFinished(() => edge.end());
  edge.start();
  const far = clientOf(`http://127.0.0.1:${port}`, key);
  await expect.poll(() => far.call("/healthz"), EVENTUALLY).toMatchObject({ status: 200 });
  const { token } = await far.post(click("post:1"));
  const whole = (total) => ({ partial: false, counts: { click: { total } } });
  expect(await far.call(`/v1/counts/post:1?after=${token}`)).toMatchObject(whole(1));

  wire.silence(true);
  await home.shorten({ alias: "new" });
  // This edge has never seen the link, so only the replica can have it.
  expect((await far.visit("cached")).status).toBe(302);
  expect((await far.post(click("post:1"))).status).toBe(202);
  expect((await far.visit("new")).status).toBe(503);
  expect(await server.total("post:1")).toBe(1);

  wire.silence(false);
  await expect.poll(() => far.call("/v1/counts/post:1"), EVENTUALLY).toMatchObject(whole(2));
  await expect.poll(() => server.total("link:cached"), EVENTUALLY).toBe(1);
  await expect.poll(() => far.visit("new"), EVENTUALLY).toMatchObject({ status: 302 });
});
