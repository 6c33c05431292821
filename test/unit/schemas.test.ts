import { readdirSync, readFileSync } from "node:fs";
import avro from "avsc";
import fc from "fast-check";
import kafkajs from "kafkajs";
import { expect, test } from "vitest";
import { AVRO_TYPES, schemaText, TOPICS } from "../../schemas/avro.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { decodePack, encodePack } from "../../schemas/spool/record-pack.ts";

const released = (topic) =>
  readdirSync("test/fixtures").map((version) =>
    JSON.parse(readFileSync(`test/fixtures/${version}/${topic}.avsc`, "utf8")),
  );

/** Old and new processes share a topic during an upgrade, so each must read the other's records. */
function checkCompatible(oldSchema, newSchema) {
  const [older, newer] = [oldSchema, newSchema].map((schema) => avro.Type.forSchema(schema));
  newer.createResolver(older);
  older.createResolver(newer);
}

test.each(TOPICS)("the %s schema and every released one read each other", (topic) => {
  expect(released(topic).length).toBeGreaterThan(0);
  for (const schema of released(topic)) checkCompatible(schema, JSON.parse(schemaText(topic)));
});

test.each([
  ["a new field without a default", (fields) => [...fields, { name: "must", type: "string" }]],
  ["a required field taken out", (fields) => fields.slice(1)],
  ["a changed type", (fields) => fields.map((field) => (field.name === "time" ? { ...field, type: "string" } : field))],
])("that check fails on %s", (_, change) => {
  const schema = AVRO_TYPES.activity.schema({ exportAttrs: true });
  expect(() => checkCompatible(schema, { ...schema, fields: change(schema.fields) })).toThrow();
});

test("a subject lands where Kafka's Java-compatible partitioner puts it", () => {
  const theirs = kafkajs.Partitioners.DefaultPartitioner();
  const agrees = (key, partitions) => {
    const partitionMetadata = Array.from({ length: partitions }, (_, partitionId) => ({ partitionId, leader: 1 }));
    expect(partitionOf(key, partitions)).toBe(theirs({ topic: "t", partitionMetadata, message: { key } }));
  };
  fc.assert(
    fc.property(fc.string({ unit: "grapheme", minLength: 1, maxLength: 30 }), fc.integer({ min: 1, max: 256 }), agrees),
    { seed: 1 },
  );
});

test("a pack gives back its records", () => {
  const record = fc.record({ key: fc.string({ unit: "grapheme" }), value: fc.uint8Array().map(Buffer.from) });
  const pack = fc.record({ label: fc.nat(), records: fc.array(record) });
  fc.assert(
    fc.property(pack, (each) => void expect(decodePack(encodePack(each))).toEqual(each)),
    { seed: 1 },
  );
});
