import { expect, test } from "vitest";
import { positionOf } from "../../schemas/log/position.ts";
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
