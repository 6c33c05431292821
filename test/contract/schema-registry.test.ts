import { expect, test } from "vitest";
import { schemaText } from "../../schemas/avro.ts";
import { sharedStores } from "../support/stores.ts";

const { registry } = await sharedStores();

test("a schema has one id, and comes back by it", async () => {
  const ids = [];
  for (const topic of ["activity", "commands", "activity"]) ids.push(await registry.register(topic, schemaText(topic)));
  expect(ids[2]).toBe(ids[0]);
  expect(JSON.parse(await registry.schema(ids[0]))).toEqual(JSON.parse(schemaText("activity")));
  expect(JSON.parse(await registry.schema(ids[1]))).toEqual(JSON.parse(schemaText("commands")));
});

test.each([0, 999_999, 0xffffffff])("there is no schema %i", async (id) => {
  expect(await registry.schema(id)).toBeUndefined();
});
