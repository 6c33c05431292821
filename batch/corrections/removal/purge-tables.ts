import { TallyhouseError } from "../../../core/errors.ts";
import type { CountTables } from "../../../schemas/commits.ts";
import { catalogued, forgetCatalog } from "../../archive/catalog.ts";
import { untilCommitted } from "../../archive/commits.ts";
import { isLostDerivedFile, rereading } from "../../archive/derived-files.ts";
import { NO_TABLES } from "../../job/count-tables.ts";
import { type RunPorts, recountTables } from "../../job/run-job.ts";
import { commitTables, tableCommits } from "../../job/table-commits.ts";
import type { Session } from "../../sql/engine.ts";

/** Gives a relation of the session, with each `subject` whose records have been rewritten and the `ms` that they had. */
export type FindRewritten = (session: Session, tables: CountTables) => Promise<string>;

/**
 * Brings a partition's merged copies and tables in line with its raw files, once those have been rewritten. It commits even
 * if nothing has changed, so that every run which has read the old files loses.
 */
export async function purgeTables(ports: RunPorts, partition: number, findRewritten: FindRewritten): Promise<void> {
  const { archive, engine } = ports;
  const commits = tableCommits(archive, partition);
  await forgetCatalog(ports, partition);
  await untilCommitted(`partition ${partition}`, async () => {
    const base = await commits.latest();
    await commits.settle(base);
    const recount = (tables: CountTables) =>
      engine.session(async (session) => {
        const place = { session, newFolder: () => commits.newFolder(base), isTrial: false };
        const order = { segments: await catalogued(ports, partition), rewritten: await findRewritten(session, tables) };
        return recountTables(ports, place, { ...order, base: tables });
      });
    let tables: CountTables | undefined;
    try {
      const { state } = base;
      tables = state && (await rereading(() => recount(state)));
    } catch (error) {
      if (error instanceof TallyhouseError && (await commits.isOvertaken(base))) return undefined;
      // Damaged tables are dropped whole, and the next run makes them again.
      if (!isLostDerivedFile(error)) throw error;
    }
    const isCommitted = await commitTables(archive, partition, base, {
      tables: tables ?? NO_TABLES,
      sweeps: true,
    });
    return isCommitted || undefined;
  });
}
