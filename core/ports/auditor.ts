import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import type { DeadLetter, DeletionReceipt, Receipt, Retracted, Retraction, Retried } from "../audit/corrections.ts";
import type { Explanation } from "../audit/explanation.ts";
import type { ListedRun, Reconciled, Run } from "../audit/runs.ts";

export interface Page {
  skipped: number;
  limit: number;
}

export interface Signature {
  author: string;
  reason: string | null;
}

/** Whose records a user's SQL sees. */
export interface Reach {
  workspace: WorkspaceId;
  /** Whether its author must be kept from the other workspaces, whatever they write. */
  isConfined: boolean;
}

export interface RetractionRequest extends Signature, Reach {
  where: string;
  dryRun: boolean;
  timeoutMs: number;
  /** Lets it void the deletion of a post, or an edit of its audience. */
  exposePosts?: boolean | undefined;
  /** For a request that may be retried. A retry finishes the retraction that has this id, and adds nothing to it. */
  id?: string | undefined;
}

/** The work on the archive that an administrator can ask a server for. */
export interface Auditor {
  explain(subject: string, asOf: number | undefined): Promise<Explanation>;
  retract(request: RetractionRequest): Promise<Retracted>;
  retractions(workspace: WorkspaceId): Promise<Retraction[]>;
  undoRetraction(workspace: WorkspaceId, id: string, signature: Signature): Promise<Retraction>;
  erase(workspace: WorkspaceId, actor: string, trimLog: boolean): Promise<Receipt>;
  deleteWorkspace(workspace: WorkspaceId, trimLog: boolean): Promise<DeletionReceipt>;
  reconcile(full: boolean): Promise<Reconciled>;
  runs(page: Page): Promise<ListedRun[]>;
  run(id: string): Promise<Run>;
  deadLetters(page: Page): Promise<DeadLetter[]>;
  retryDeadLetters(ids: string[]): Promise<Retried>;
  dismissDeadLetters(ids: string[]): Promise<{ dismissed: number }>;
}
