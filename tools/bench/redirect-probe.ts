import { parentPort, workerData } from "node:worker_threads";
import { request } from "undici";
import { pause } from "../../core/waiting.ts";

/**
 * Follows one link again and again, on a thread of its own so that making the load delays no answer. Each message gets
 * the times, in rising order, that the redirects since the last one took.
 */

const BETWEEN_MS = 5;

let isAsked = false;
parentPort?.on("message", () => {
  isAsked = true;
});
for (const waits: number[] = []; ; await pause(BETWEEN_MS)) {
  const from = performance.now();
  const { statusCode, body } = await request(workerData);
  await body.dump();
  if (statusCode !== 302) throw new Error(`A redirect was answered with ${statusCode}.`);
  waits.push(performance.now() - from);
  if (isAsked) parentPort?.postMessage(waits.splice(0).sort((a, b) => a - b));
  isAsked = false;
}
