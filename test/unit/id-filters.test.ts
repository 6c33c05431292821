import fc from "fast-check";
import { expect, test } from "vitest";
import { FilterBuilder, mayHold } from "../../core/counts/id-filters.ts";
import { decodeFilter, encodeFilter } from "../../schemas/counts/id-memory.ts";

const DAY = 86_400_000;

test("a filter finds each of its ids within a day of its time, and none three days away", () => {
  const ids = fc.uniqueArray(fc.tuple(fc.string(), fc.integer({ min: 3 * DAY, max: 40 * DAY })), {
    selector: ([name]) => name,
    minLength: 1,
    maxLength: 300,
    size: "max",
  });
  fc.assert(
    fc.property(ids, (added) => {
      const builder = new FilterBuilder();
      for (const [name, time] of added) builder.add(name, time);
      const { fingerprints, times } = builder.build();
      const filters = [{ fingerprints: decodeFilter(encodeFilter(fingerprints)), times }];
      for (const [name, time] of added) {
        const found = [-3 * DAY, -DAY, 0, DAY, 3 * DAY].map((away) => mayHold(filters, name, time + away));
        expect(found).toEqual([false, true, true, true, false]);
      }
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("of a million new ids that are much like a million old ones, none is taken for one of them", () => {
  const nameOf = (number) => `link:${number % 1000}\tevent-${number}`;
  const builder = new FilterBuilder();
  for (let number = 0; number < 1e6; number++) builder.add(nameOf(number), DAY);
  const filters = [builder.build()];
  let found = 0;
  for (let number = 1e6; number < 2e6; number++) found += Number(mayHold(filters, nameOf(number), DAY));
  expect(found).toBe(0);
});
