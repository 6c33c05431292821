import { executionAsyncResource } from "node:async_hooks";

/**
 * Every program imports this first. Once a full garbage collection has found no tick waiting, V8 forgets their shape, and
 * `process.nextTick` is five times slower for good. Streams call it several times a request, so one tick is kept.
 */
export const keptTick = new Promise((resolve) => process.nextTick(() => resolve(executionAsyncResource())));
