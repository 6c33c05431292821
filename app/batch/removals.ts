import { deleteWorkspace } from "../../batch/corrections/deletion/delete-workspace.ts";
import { unfinishedDeletions } from "../../batch/corrections/deletion/deletions.ts";
import { erase } from "../../batch/corrections/erasure/erase.ts";
import { beginErasure, type Erasure, unfinishedErasures } from "../../batch/corrections/erasure/erasures.ts";
import type { Person } from "../../batch/corrections/erasure/scrub.ts";
import type { RemovalOptions } from "../../batch/corrections/removal/removal.ts";
import type { DeletionReceipt, Receipt } from "../../core/audit/corrections.ts";
import { exclusively } from "../../core/exclusively.ts";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { catchUpFeeds, catchUpWebhooks } from "../catch-up.ts";
import type { Removed } from "../files/rejects-files.ts";
import type { Installation } from "../installation.ts";
import { purgeDataFolder } from "./purge-data-folder.ts";

/** Erases people and deletes workspaces, one at a time in the whole installation. */
export class Removals {
  private readonly installation: Installation;

  constructor(installation: Installation) {
    this.installation = installation;
  }

  erase(person: Person, trimLog: boolean): Promise<Receipt> {
    return this.alone(async () => this.runErasure(await beginErasure(this.installation, person), trimLog));
  }

  deleteWorkspace(workspace: WorkspaceId, trimLog: boolean): Promise<DeletionReceipt> {
    return this.alone(() => this.runDeletion(workspace, trimLog));
  }

  /** Those that a crash cut short. */
  finishErasures(): Promise<Receipt[]> {
    return this.finish(unfinishedErasures, (erasure) => this.runErasure(erasure, false));
  }

  finishDeletions(): Promise<DeletionReceipt[]> {
    return this.finish(unfinishedDeletions, (workspace) => this.runDeletion(workspace, false));
  }

  private async finish<Open, Done>(list: (store: ArchiveStore) => Promise<Open[]>, run: (open: Open) => Promise<Done>) {
    const { store } = this.installation.archive;
    if ((await list(store)).length === 0) return [];
    return this.alone(async () => {
      const receipts: Done[] = [];
      const failures: unknown[] = [];
      // One that cannot finish must not hold up those behind it.
      for (const open of await list(store))
        await run(open).then(
          (done) => receipts.push(done),
          (error) => failures.push(error),
        );
      if (failures.length > 0) throw failures[0];
      return receipts;
    });
  }

  /** Two could each rewrite a file from the same original. */
  private alone<T>(task: () => Promise<T>): Promise<T> {
    return exclusively(this.installation.presence, "erasure", task);
  }

  private runErasure(erasure: Erasure, trimLog: boolean): Promise<Receipt> {
    return erase(this.portsFor(erasure), erasure, this.optionsWith(trimLog));
  }

  private runDeletion(workspace: WorkspaceId, trimLog: boolean): Promise<DeletionReceipt> {
    return deleteWorkspace(this.portsFor({ workspace }), workspace, this.optionsWith(trimLog));
  }

  private portsFor(removed: Removed) {
    const [{ installation }, startedAt] = [this, Date.now()];
    return {
      ...installation,
      awaitFeeds: () => catchUpFeeds(installation),
      awaitWebhooks: () => catchUpWebhooks(installation),
      purgeFolder: () => purgeDataFolder(installation, removed, startedAt),
    };
  }

  private optionsWith(trimLog: boolean): RemovalOptions {
    const { cluster, remoteArchive, spark } = this.installation.settings;
    // Nothing else reads the embedded log, so nothing is gained by keeping it.
    return {
      trimLog: trimLog || !cluster,
      isCluster: Boolean(cluster),
      isArchiveRemote: Boolean(remoteArchive),
      usesSpark: Boolean(spark),
    };
  }
}
