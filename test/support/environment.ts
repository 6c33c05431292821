import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";
import { openStack } from "../../tools/stack/stack.ts";

/** The real servers, or nothing in the embedded project. */
export const stack = inject("stackDir") ? await openStack(inject("stackDir")) : undefined;

export const silentLogger = { info() {}, warn() {}, error() {} };

export function tempDir(atEnd = onTestFinished) {
  const dir = mkdtempSync(join(tmpdir(), "tallyhouse-test-"));
  atEnd(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** The variables of an installation that no other test shares. */
export function newEnvironment(more = {}, atEnd = onTestFinished) {
  return {
    ...stack?.settings,
    ...inject("settings"),
    TALLYHOUSE_DATA_DIR: tempDir(atEnd),
    TALLYHOUSE_NAMESPACE: `test${randomBytes(5).toString("hex")}`,
    ...more,
  };
}
