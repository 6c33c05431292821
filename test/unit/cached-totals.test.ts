import fc from "fast-check";
import { expect, test } from "vitest";
import { packSubject, packTotals, unpackSubject, unpackTotals } from "../../schemas/counts/cached-totals.ts";

const id = fc.oneof(
  fc.bigInt(0n, 10n ** 21n).map(String),
  fc.stringMatching(/^0\d{9}$/),
  fc.string({ unit: "grapheme", minLength: 1, maxLength: 40 }),
);
const subject = fc.tuple(fc.constantFrom("post:", "link:", "tweet:", "post:post:"), id).map((parts) => parts.join(""));
const cell = fc
  .tuple(
    fc.constantFrom("click", "like", "follow", "save"),
    fc.constantFrom("", "\tbots", "\t2024-03-05", "\t0001-01-01"),
  )
  .map((parts) => parts.join(""));
const totals = fc.record({
  stamp: fc.maxSafeNat(),
  cells: fc.array(fc.tuple(cell, fc.maxSafeInteger())).map((pairs) => new Map(pairs)),
});

test("any subject and totals unpack as they were, from a field that Redis stores compactly", () => {
  const property = fc.property(subject, totals, (name, row) => {
    const field = packSubject(name);
    const value = packTotals(field, name, row);
    expect([unpackSubject(field, value), unpackTotals(field, value)]).toEqual([name, row]);
    expect(field.length).toBeLessThanOrEqual(64);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
