import { readdirSync } from "node:fs";
import { join } from "node:path";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { totalCell, totalsRow } from "../../schemas/counts/rows.ts";

/** A query in which `changes` and `links` are the public folders, as any reader would open them. */
export function queryTables({ settings, installation }, sql) {
  const glob = (pattern) => `'${join(settings.archiveDir, "tables", pattern)}'`;
  const text = sql
    .replace("FROM changes", `FROM ${glob("changes/*/*.parquet")}`)
    .replace("FROM links", `FROM ${glob("links/*.parquet")}`);
  return installation.engine.session((session) => session.all(text));
}

export const SUMS =
  "SELECT workspace, subject, metric, sum(amount)::BIGINT AS total FROM changes GROUP BY ALL HAVING total <> 0 ORDER BY ALL";

/** What is served of these stored subjects, in the shape and the order of `SUMS`. */
export async function servedSums({ installation }, workspaces, subjects, metrics) {
  const served = [];
  for (const workspace of workspaces.toSorted()) {
    for (const subject of subjects.toSorted()) {
      const row = totalsRow(storedName(workspace, subject));
      const { cells } = (await installation.rows.read([row])).get(row);
      served.push(
        ...metrics
          .toSorted()
          .map((metric) => ({ workspace, subject, metric, total: cells.get(totalCell(metric)) ?? 0 })),
      );
    }
  }
  return served.filter(({ total }) => total !== 0);
}

/** The files under a folder of the archive. */
export function filesIn({ settings }, folder) {
  const entries = readdirSync(join(settings.archiveDir, folder), { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name))
    .sort();
}
