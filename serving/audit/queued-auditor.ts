import type { Auditor } from "../../core/ports/auditor.ts";
import { sharedQueue } from "../../core/queue.ts";
import { workspaceOf } from "../../schemas/access/workspace-names.ts";

/** Each takes a share of the batch memory. Reads have a queue of their own, so that none waits behind an erasure. */
const READS = { running: 2, waiting: 20 };
const CHANGES = { running: 1, waiting: 20 };
const REFUSAL = "Too many requests are waiting for the archive.";

/** No workspace has this id. */
const OPERATOR = "";

/** For a server, whose requests come together. Workspaces take turns. */
export function queuedAuditor(auditor: Auditor): Auditor {
  const [read, change] = [sharedQueue(READS, REFUSAL), sharedQueue(CHANGES, REFUSAL)];
  return {
    explain: (subject, asOf) => read(workspaceOf(subject), () => auditor.explain(subject, asOf)),
    retractions: (workspace) => read(workspace, () => auditor.retractions(workspace)),
    runs: (page) => read(OPERATOR, () => auditor.runs(page)),
    run: (id) => read(OPERATOR, () => auditor.run(id)),
    deadLetters: (page) => read(OPERATOR, () => auditor.deadLetters(page)),
    retract: (request) => change(request.workspace, () => auditor.retract(request)),
    undoRetraction: (...args) => change(args[0], () => auditor.undoRetraction(...args)),
    erase: (...args) => change(args[0], () => auditor.erase(...args)),
    deleteWorkspace: (...args) => change(OPERATOR, () => auditor.deleteWorkspace(...args)),
    reconcile: (full) => change(OPERATOR, () => auditor.reconcile(full)),
    retryDeadLetters: (ids) => change(OPERATOR, () => auditor.retryDeadLetters(ids)),
    dismissDeadLetters: (ids) => change(OPERATOR, () => auditor.dismissDeadLetters(ids)),
  };
}
