import fc from "fast-check";
import { expect, test } from "vitest";
import { activity } from "../../schemas/activity.ts";
import { AVRO_TYPES, releasedTypes } from "../../schemas/avro.ts";
import { activityReader } from "../../schemas/log/read-activity.ts";

const text = fc.oneof(fc.constantFrom("", "click", "é", "\ufffd"), fc.string({ unit: "binary", maxLength: 70 }));
const long = fc.oneof(fc.integer(), fc.integer({ min: -(2 ** 48), max: 2 ** 48 - 1 }));
const properties = fc.dictionary(text, text, { maxKeys: 3, noNullPrototype: true });
const BY_TYPE = { string: text, long, boolean: fc.boolean() };
const records = fc.record(
  Object.fromEntries(
    AVRO_TYPES.activity.fields.map(({ name, type }) => [
      name,
      BY_TYPE[type.typeName] ?? fc.option(name === "properties" ? properties : text),
    ]),
  ),
);
const readActivity = activityReader(AVRO_TYPES.activity.fields.length);
const encode = (record) => AVRO_TYPES.activity.toBuffer(record);

test("every field of the current schema is read as it was written", () => {
  const property = fc.property(records, (record) => {
    expect(readActivity(encode(record), 0)).toEqual({ ...record });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("an earlier schema's records are read with the later fields' defaults", () => {
  for (const type of releasedTypes("activity")) {
    const [read, resolver] = [activityReader(type.fields.length), AVRO_TYPES.activity.createResolver(type)];
    const property = fc.property(records, (record) => {
      const bytes = type.toBuffer(record);
      expect(read(bytes, 0)).toEqual({ ...AVRO_TYPES.activity.fromBuffer(bytes, resolver) });
    });
    fc.assert(property, { seed: 1 });
  }
});

test("damaged bytes are left to the library, or read as it reads them", () => {
  const outcomes = { left: 0, read: 0 };
  const property = fc.property(records, fc.nat(), fc.nat(255), fc.nat(3), (record, at, byte, cut) => {
    const whole = encode(record);
    whole[at % whole.length] = byte;
    const bytes = whole.subarray(0, whole.length - Math.max(0, cut - 2));
    const ours = readActivity(bytes, 0);
    outcomes[ours ? "read" : "left"]++;
    if (ours) expect(ours).toEqual({ ...AVRO_TYPES.activity.decode(bytes).value });
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(Math.min(outcomes.left, outcomes.read)).toBeGreaterThan(200);
});

test("more subjects than it remembers are never taken for each other", () => {
  const subjects = Array.from({ length: 100_000 }, (_, index) => `post:${100_000 + index}`);
  const read = (subject) => readActivity(encode(activity({ kind: "tally", subject, metric: "click", time: 0 })), 0);
  expect(subjects.filter((subject) => read(subject).subject !== subject)).toEqual([]);
});
