import { type Dialect, DUCKDB } from "./dialects.ts";
import { sqlFile } from "./sql-files.ts";

/** All that the rules read of a record. */
export const RULE_COLUMNS = "subject, metric, kind, id, member, amount, bot, body, ms, pos, arrived";

/**
 * The counting rules of `rules/`, as relations. They share no code with those of `core/`, which live follows, so each is a
 * check on the other. `records` has the archive's columns, and `pos` and `ms`. A subject is in one partition, so `pos`
 * orders its records.
 */
export function countingRules(dialect: Dialect) {
  const rule = (name: string, relations?: Record<string, string>) => sqlFile(dialect, `rules/${name}`, relations);
  const isLate = (): string => rule("is-late");
  const duplicates = (records: string): string => rule("duplicates", { records });
  const voids = (records: string): string => rule("voids", { records });
  const voided = (records: string): string => rule("voided", { records, voids: voids(records) });
  const resets = (records: string, struck: string): string => rule("resets", { records, struck });
  const timely = (records: string, struck: string, resets: string): string =>
    rule("timely", { records, struck, resets, is_late: isLate() });

  /** The subject and `pos` of the records that count for nothing, and `why`. `alsoVoided` has more to take as retracted. */
  const struck = (records: string, alsoVoided?: string): string => `(
    SELECT subject, pos, 'duplicates' AS why FROM ${duplicates(records)}
    UNION ALL SELECT subject, pos, 'retracted' FROM ${voided(records)} WHERE stands
    ${alsoVoided ? `UNION ALL SELECT subject, pos, 'retracted' FROM ${alsoVoided}` : ""})`;

  return {
    isLate,
    duplicates,
    voids,
    voided,
    resets,
    struck,
    timely,
    standingWords: (words: string): string => rule("standing-words", { words }),
    members: (standing: string): string => rule("members", { standing }),
    fates: (records: string, alsoVoided?: string): string =>
      rule("fates", {
        records,
        struck: struck(records, alsoVoided),
        resets: resets(records, "struck"),
        timely: timely(records, "struck", "resets"),
        is_late: isLate(),
      }),
  };
}

/** For the queries that run in this process. */
export const rules = countingRules(DUCKDB);
