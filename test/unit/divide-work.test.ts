import { expect, test } from "vitest";
import { divideWork } from "../../app/server/divide-work.ts";
import { ROLES } from "../../app/server/roles.ts";
import { times } from "../support/world.ts";

const ALL = Object.keys(ROLES);

test.each([
  [ALL, 1, "edge shipper analytics commands counts fan-out webhooks archiver batch"],
  [ALL, 2, "edge | shipper analytics commands counts fan-out webhooks archiver batch"],
  [ALL, 4, "edge | edge | shipper commands counts fan-out webhooks | archiver batch analytics"],
  [
    ALL,
    8,
    "edge | edge | edge | edge | shipper commands counts fan-out webhooks | archiver batch | analytics | counts",
  ],
  [["api"], 4, "edge | edge | edge | shipper analytics"],
  [["analytics"], 4, "analytics"],
  [["processor"], 8, "commands counts fan-out webhooks | counts | counts"],
  [["archiver", "batch"], 8, "archiver batch"],
])("%j on %d cores, with three partitions", (roles, cores, expected) => {
  const processes = divideWork(roles, cores, 3);
  expect(processes.map((duties) => duties.join(" ")).join(" | ")).toBe(expected);
});

test("any roles get all of their duties, on no more processes than there are cores", () => {
  for (const roles of times(31, (bits) => ALL.filter((_, at) => (bits + 1) & (1 << at)))) {
    for (const cores of [1, 2, 3, 4, 5, 64]) {
      const processes = divideWork(roles, cores, 8);
      expect(processes.length).toBeLessThanOrEqual(cores);
      expect(new Set(processes.flat())).toEqual(new Set(roles.flatMap((role) => ROLES[role])));
      expect(processes[0].includes("edge")).toBe(roles.includes("api"));
    }
  }
});
