import { expect, test } from "vitest";
import { DAY_MS } from "../../core/limits.ts";
import { clientOf } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, EVENTUALLY, fileOf, serve } from "../support/run-cli.ts";
import { click, times } from "../support/world.ts";

const SUBJECTS = times(40, (index) => `post:${index}`);

test("a server that ran ten days ahead and was killed leaves every partition counted, and no link ended", async () => {
  const env = newEnvironment();
  const ahead = fileOf(`const { now } = Date; Date.now = () => now() + ${10 * DAY_MS};`, "ahead.cjs");
  const first = await serve(env);
  const { key } = first;
  await clientOf(first.url, key).shorten({ alias: "x", expiresAt: new Date(Date.now() + 5 * DAY_MS) });
  await first.kill("SIGTERM");

  for (const [before, more] of [{ NODE_OPTIONS: `--require ${ahead}` }, {}].entries()) {
    const server = await serve({ ...env, ...more }, key);
    const { post, visit } = clientOf(server.url, key);
    expect(await visit("x")).toMatchObject({ status: before === 0 ? 410 : 302 });
    // Twice, since a processor takes every partition until it has heard of the others.
    for (const round of [1, 2]) {
      await post(SUBJECTS.map((subject) => click(subject)));
      const totals = () => Promise.all(SUBJECTS.map((subject) => server.total(subject)));
      await expect.poll(totals, EVENTUALLY).toEqual(SUBJECTS.map(() => 2 * before + round));
    }
    await server.kill();
  }
  expect(await cli(env, "replay")).toMatchObject({ status: 0 });
  expect(await clientOf((await serve(env, key)).url, key).visit("x")).toMatchObject({ status: 302 });
});
