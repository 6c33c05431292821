import { expect, test } from "vitest";
import { readProducerSettings } from "../../app/producer/producer-settings.ts";

const SERVERS = { kafkaBrokers: ["a:1", "b:2"], schemaRegistryUrl: "http://r" };

test("an option goes before its variable, and the other servers' variables play no part", () => {
  const env = { TALLYHOUSE_NAMESPACE: "env", TALLYHOUSE_KAFKA_BROKERS: "c:3", TALLYHOUSE_REDIS_URL: "wrong" };
  expect(readProducerSettings({ ...SERVERS, dataDir: "/d", spoolMb: 16 }, env)).toMatchObject({
    dataDir: "/d",
    kafkaBrokers: ["a:1", "b:2"],
    namespace: "env",
    spool: { maxBytes: 16 * 1024 * 1024 },
  });
});

test.each([
  [{ schemaRegistryUrl: undefined }, "needs TALLYHOUSE_SCHEMA_REGISTRY_URL"],
  [{ kafkaBrokers: ["kafka"] }, "TALLYHOUSE_KAFKA_BROKERS must be host:port"],
  [{ spoolMb: 1 }, "TALLYHOUSE_SPOOL_MB must be"],
  [{ metrics: { unlike: "tally" } }, 'The event type "unlike" is taken'],
  [{ metrics: { save: "counter" } }, "must be tally, sum or toggle"],
])("%j is refused", (options, message) => {
  expect(() => readProducerSettings({ ...SERVERS, ...options }, {})).toThrow(message);
});
