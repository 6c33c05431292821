export interface Page {
  skipped: number;
  limit: number;
}

export interface Signature {
  author: string;
  reason: string | null;
}

export interface RetractionRequest extends Signature {
  where: string;
  dryRun: boolean;
  timeoutMs: number;
  /** Lets it void the deletion of a post, or an edit of its audience. */
  exposePosts?: boolean | undefined;
  /** For a request that may be retried. A retry finishes the retraction that has this id, and adds nothing to it. */
  id?: string | undefined;
}

/** The work on the archive that an administrator can ask a server for. Results are shown as they are. */
export interface Auditor {
  explain(subject: string, asOf: number | undefined): Promise<object>;
  retract(request: RetractionRequest): Promise<object>;
  retractions(): Promise<object[]>;
  undoRetraction(id: string, signature: Signature): Promise<object>;
  erase(actor: string, trimLog: boolean): Promise<object>;
  reconcile(full: boolean): Promise<object>;
  runs(page: Page): Promise<object[]>;
  run(id: string): Promise<object>;
  deadLetters(page: Page): Promise<object[]>;
  retryDeadLetters(ids: string[]): Promise<object>;
  dismissDeadLetters(ids: string[]): Promise<object>;
}
