import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStack } from "../../tools/stack/stack.ts";

/** Each project loads this module anew, and all of them get the one stack. */
export async function setup(project) {
  const isFirst = globalThis.testStack === undefined;
  globalThis.testStack ??= start();
  const { dir, tearDown } = await globalThis.testStack;
  project.provide("stackDir", dir);
  return isFirst ? tearDown : undefined;
}

/** Starts servers of its own. `TEST_STACK_DIR` names a stack to use and leave running instead; its Redis is flushed. */
async function start() {
  const reused = process.env.TEST_STACK_DIR;
  const dir = reused ?? (await mkdtemp(join(tmpdir(), "tallyhouse-stack-")));
  const stack = await openStack(dir, console.error);
  const tearDown = async () => {
    if (reused) return;
    await stack.reset();
    await rm(dir, { recursive: true, force: true });
  };
  await stack.start().catch((error) => tearDown().then(() => Promise.reject(error)));
  return { dir, tearDown };
}
