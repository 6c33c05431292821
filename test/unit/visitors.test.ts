import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { Calendar } from "../../core/calendar.ts";
import { addTo } from "../../core/counts/cells.ts";
import { estimateVisitors, visitorCell } from "../../core/counts/visitors.ts";
import { VisitorSalts } from "../../serving/edge/visitor-salts.ts";
import { newStores } from "../support/stores.ts";

test.each([0, 1, 10, 500, 2500, 5000, 100_000])("%i visitors are estimated within 10%", (count) => {
  const cells = new Map();
  for (let visitor = 0; visitor < count; visitor++) {
    addTo(cells, visitorCell("click", createHash("sha256").update(`${visitor}`).digest("hex").slice(0, 16)), 3);
  }
  expect(Math.abs(estimateVisitors(cells, "click") - count)).toBeLessThanOrEqual(count / 10);
  expect(estimateVisitors(cells, "view")).toBe(0);
});

test("edges agree on a day's salt before it begins, and a hash differs by day and by link", async () => {
  const { stores } = await newStores();
  const [evening, morning] = ["2024-03-05T14:30:00Z", "2024-03-05T15:00:00Z"].map(Date.parse);
  const ports = { shared: stores.shared, calendar: new Calendar("Asia/Tokyo"), now: () => evening };
  const edges = [new VisitorSalts(ports), new VisitorSalts(ports)];
  for (const edge of edges) await edge.agree();
  const visits = [
    [evening, "a"],
    [evening, "b"],
    [morning, "a"],
  ];
  const [first, second] = edges.map((edge) => visits.map(([time, key]) => edge.hash(time, key, "192.0.2.1", "agent")));
  expect(second).toEqual(first);
  expect(new Set(first).size).toBe(3);
});
