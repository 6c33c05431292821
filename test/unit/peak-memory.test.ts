import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

const HELD_MB = 400;
const holding = (mb) => `Buffer.alloc(${mb} * 2 ** 20, 1)`;

function peakOfChild(mb) {
  const script = `import { peakMb } from "./tools/bench/peak-memory.ts"; ${holding(mb)}; process.stdout.write(String(peakMb()))`;
  return Number(execFileSync(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script]));
}

test("a benchmark's peak memory is the stage's own, and none of its parent's", () => {
  const held = Buffer.alloc(HELD_MB * 2 ** 20, 1);
  expect(peakOfChild(0)).toBeLessThan(held.length / 2 ** 20);
  expect(peakOfChild(HELD_MB)).toBeGreaterThan(HELD_MB);
});
