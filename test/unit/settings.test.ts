import { expect, test } from "vitest";
import { readSettings } from "../../cli/settings.ts";

test("some servers but not all is an error that names the rest", () => {
  expect(() => readSettings({ TALLYHOUSE_REDIS_URL: "redis://127.0.0.1:1", TALLYHOUSE_HBASE_URL: "" })).toThrow(
    "also needs TALLYHOUSE_KAFKA_BROKERS, TALLYHOUSE_SCHEMA_REGISTRY_URL, TALLYHOUSE_HBASE_URL.",
  );
});

test.each([
  ["TIME_ZONE", "Mars/Olympus"],
  ["PARTITIONS", "0"],
  ["RECONCILE_CRON", "nightly"],
  ["ARCHIVE", "s3://bucket"],
])("a wrong TALLYHOUSE_%s is named", (name, value) => {
  expect(() => readSettings({ [`TALLYHOUSE_${name}`]: value })).toThrow(`TALLYHOUSE_${name} must be`);
});
