import type { Auditor } from "../../core/ports/auditor.ts";
import { boundedQueue } from "../../core/queue.ts";

/** Each takes a share of the batch memory. Reads have a queue of their own, so that none waits behind an erasure. */
const READS = { running: 2, waiting: 20 };
const CHANGES = { running: 1, waiting: 20 };
const REFUSAL = "Too many requests are waiting for the archive.";

/** For a server, whose requests come together. */
export function queuedAuditor(auditor: Auditor): Auditor {
  const [read, change] = [boundedQueue(READS, REFUSAL), boundedQueue(CHANGES, REFUSAL)];
  return {
    explain: (...args) => read(() => auditor.explain(...args)),
    retractions: () => read(() => auditor.retractions()),
    runs: (page) => read(() => auditor.runs(page)),
    run: (id) => read(() => auditor.run(id)),
    deadLetters: (page) => read(() => auditor.deadLetters(page)),
    retract: (request) => change(() => auditor.retract(request)),
    undoRetraction: (...args) => change(() => auditor.undoRetraction(...args)),
    erase: (...args) => change(() => auditor.erase(...args)),
    reconcile: (full) => change(() => auditor.reconcile(full)),
    retryDeadLetters: (ids) => change(() => auditor.retryDeadLetters(ids)),
    dismissDeadLetters: (ids) => change(() => auditor.dismissDeadLetters(ids)),
  };
}
