import { expect, onTestFinished, test } from "vitest";
import { Engine, oldestSessionStart } from "../../batch/sql/engine.ts";
import { tempDir } from "../support/environment.ts";

test("a session of any engine holds the archive's copies until it ends, even by failing", async () => {
  const engine = new Engine({ scratchDir: tempDir(), memoryMb: 128 });
  const other = engine.separate();
  onTestFinished(() => Promise.all([engine.close(), other.close()]));
  const before = Date.now();
  const [outer, inner] = await engine.session(async () => [
    oldestSessionStart(),
    await other.session(async () => oldestSessionStart()),
  ]);
  expect(outer).toBeGreaterThanOrEqual(before);
  expect(inner).toBe(outer);
  await expect(other.session((session) => session.run("no query"))).rejects.toThrow("Parser Error");
  expect(oldestSessionStart()).toBeUndefined();
});
