import { isoTime } from "../../../core/calendar.ts";
import { requireProgress } from "../../../core/commands/command-progress.ts";
import { floorProof } from "../../../core/counts/floor.ts";
import type { Metric } from "../../../core/counts/metrics.ts";
import { Outage } from "../../../core/errors.ts";
import { readProved } from "../../../core/history-proof.ts";
import { isActive, readLinkRow } from "../../../core/links/link-rules.ts";
import type { LiveStore } from "../../../core/ports/live-store.ts";
import { bareName, type WorkspaceId } from "../../../schemas/access/workspace-names.ts";
import { type Day, rowKind, subjectOfRow } from "../../../schemas/counts/rows.ts";
import { entityRows, partitionRows, rowOfKey } from "../../../schemas/history-keys.ts";
import type { WholeLink } from "../../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink, workspaceOfLink } from "../../../schemas/links/link-names.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { type Counts, readCounts } from "../../counts/counts.ts";
import { MergedRows, type ReadPorts } from "../../counts/merged-rows.ts";
import { asShown, byField, shownSettings } from "../link-fields.ts";

const { url, title, tags, expiresAt, viewers, forwardQuery, ...later } = asShown(byField(({ column }) => column));

/** The columns of each export, with their types in Parquet. A new one goes last. */
export const LINK_COLUMNS = {
  key: "VARCHAR",
  url,
  title,
  tags,
  createdAt: "TIMESTAMPTZ",
  expiresAt,
  viewers,
  forwardQuery,
  owner: "VARCHAR",
  clicks: "BIGINT",
  domain: "VARCHAR",
  ...later,
  visitsUsed: "BIGINT",
};
export const COUNT_COLUMNS = {
  subject: "VARCHAR",
  metric: "VARCHAR",
  total: "BIGINT",
  today: "BIGINT",
  bots: "BIGINT",
  partial: "BOOLEAN",
};

export type LinkRow = Record<keyof typeof LINK_COLUMNS, unknown>;
export type CountRow = Record<keyof typeof COUNT_COLUMNS, unknown>;
export type CountsOf = (subjects: string[]) => Promise<Counts[]>;

/** Past the cache, which reading every subject once would fill with those that nobody wants. */
export function uncachedCounts(ports: ReadPorts, metrics: Metric[], today: Day): CountsOf {
  const cache = { ...ports.cache, get: async () => new Map(), set: async () => {} };
  const rows = new MergedRows({ ...ports, cache });
  return (subjects) => readCounts(rows, { subjects, metrics, today });
}

/** In pages, and in no useful order. */
export async function* activeLinks({ history, now }: ReadPorts, workspace: WorkspaceId): AsyncIterable<WholeLink[]> {
  const { checkpoint } = await requireProgress(history, 0);
  for await (const page of history.scan(entityRows("link"))) {
    const links = page.map(({ value }) => readLinkRow(value)).filter((link) => workspaceOfLink(link) === workspace);
    yield links.filter((link) => isActive(link, now()));
  }
  await requireProgress(history, checkpoint);
}

/** A total that is too low would become another installation's opening balance for good, so none may be partial. */
export async function linkRows(links: WholeLink[], countsOf: CountsOf): Promise<LinkRow[]> {
  const counts = await countsOf(links.map(subjectOfLink));
  const doubt = counts
    .flatMap(({ reasons }) => reasons)
    .find((reason) => !["toggle-unsure", "too-large"].includes(reason));
  if (doubt) throw new Outage(doubt, `The links' clicks cannot be read exactly now (${doubt}). Try again later.`);
  return links.map((link, index) => {
    const { domain = null, createdAt, settings, visits: visitsUsed = 0 } = link;
    const own = {
      key: keyOfLink(link),
      createdAt: isoTime(createdAt),
      owner: bareName(link.owner),
      domain,
      visitsUsed,
    };
    const row: LinkRow = { ...shownSettings(settings), ...own, clicks: counts[index]?.counts.click?.total };
    return Object.fromEntries(Object.keys(LINK_COLUMNS).map((name) => [name, row[name as keyof LinkRow]])) as LinkRow;
  });
}

/** In pages, in which a subject may come twice. */
export async function* countedSubjects({
  live,
  history,
  partitions,
}: ReadPorts & { live: LiveStore }): AsyncIterable<string[]> {
  const subjectsOf = (rows: string[]): string[] => rows.filter((row) => rowKind(row) === "totals").map(subjectOfRow);
  for (const partition of allPartitions(partitions)) {
    // Live first: whatever it drops meanwhile, history has by then.
    const state = (await live.read(partition, {}))?.state;
    for (const epoch of state?.epochs ?? [])
      for await (const rows of live.rowNames(partition, epoch)) yield subjectsOf(rows);
    for await (const keys of history.keys(partitionRows(partition))) yield subjectsOf(keys.map(rowOfKey));
    if (!(await readProved(history, [], floorProof(partition, state?.floor ?? 0)))) {
      throw new Outage("history-missing", "History has lost counts. Run `tallyhouse reconcile` first.");
    }
  }
}

/** A row for each metric that has something to show. A partial subject has at least one. */
export function countRows({ subject, counts, partial }: Counts): CountRow[] {
  const all = Object.entries(counts).map(([metric, { total, today, bots = null }]) => ({
    subject,
    metric,
    total,
    today,
    bots,
    partial,
  }));
  const shown = all.filter(({ total, today, bots }) => total || today || bots);
  return shown.length === 0 && partial ? all.slice(0, 1) : shown;
}
