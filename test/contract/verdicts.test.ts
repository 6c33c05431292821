import { expect, inject, test } from "vitest";
import { positionOf } from "../../schemas/log/position.ts";
import { stack } from "../support/environment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { newStores } from "../support/stores.ts";

test("an announcement reaches a listener in another process, until it stops listening", async () => {
  const { stores, environment } = await newStores();
  const { verdicts } = (await newStores({ env: environment })).stores;
  const [heard, stillHeard] = [[], []];
  const stop = verdicts.listen((position) => heard.push(position));
  verdicts.listen((position) => stillHeard.push(position));
  const lastAfter = (position) => () => {
    stores.verdicts.announce(position);
    return stillHeard.at(-1);
  };
  const position = positionOf(3, 12_345);
  await expect.poll(lastAfter(position), EVENTUALLY).toBe(position);
  stop();
  await expect.poll(lastAfter(position + 1), EVENTUALLY).toBe(position + 1);
  expect(new Set(heard)).toEqual(new Set([position]));
});

test.runIf(stack && !inject("settings")?.TALLYHOUSE_REDIS_CLUSTER)(
  "an installation of the same namespace in another database of Redis is not heard",
  async () => {
    const { stores, environment } = await newStores();
    const url = Object.assign(new URL(environment.TALLYHOUSE_REDIS_URL), { pathname: "/1" }).href;
    const other = (await newStores({ env: { ...environment, TALLYHOUSE_REDIS_URL: url } })).stores;
    const [heard, overheard] = [[], []];
    other.verdicts.listen((position) => overheard.push(position));
    stores.verdicts.listen((position) => heard.push(position));
    const announce = () => {
      stores.verdicts.announce(1);
      other.verdicts.announce(2);
      return Math.min(heard.length, overheard.length);
    };
    await expect.poll(announce, EVENTUALLY).toBeGreaterThan(2);
    expect([new Set(heard), new Set(overheard)]).toEqual([new Set([1]), new Set([2])]);
  },
);
