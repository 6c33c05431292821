import { isDeepStrictEqual } from "node:util";
import type { Difference } from "../../core/audit/runs.ts";
import { namesOfSubject } from "../../core/audit/runs.ts";
import { readFeedCheckpoint, readVouched, writeFeedCheckpoint } from "../../core/feeds/feed-checkpoint.ts";
import { type FeedTarget, listingRows } from "../../core/feeds/feed-rows.ts";
import { type AppendPorts, appendActivity } from "../../core/log/append-activity.ts";
import type { FeedCache } from "../../core/ports/feed-cache.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { correction } from "../../schemas/counts/corrections.ts";
import { decodeFollow, decodePost } from "../../schemas/feeds/feed-values.ts";
import { CLEARED, ifReadable } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Witness } from "../../schemas/log/witness.ts";
import type { Span } from "../job/span.ts";
import {
  type FeedAuditPorts,
  type FeedSource,
  type RecomputedTarget,
  recomputeFeeds,
} from "../reconcile/recompute-feeds.ts";
import type { Findings } from "./findings.ts";

export interface FeedRepairPorts extends FeedAuditPorts, AppendPorts {
  feedCache: FeedCache;
  now: () => number;
}

interface AuditedFeeds {
  listings: HistoryRow[];
  rows: HistoryRow[];
  differences: Difference[];
  /** Corrected subjects with a row that has moved past the cut, and so could not be put right. */
  missed: Set<string>;
}

/**
 * Brings history's posts and follows up to the cut, whether or not their processor has. So the log can be trimmed there,
 * and a replay needs no more than a full run.
 */
export async function repairFeeds(
  ports: FeedRepairPorts,
  source: FeedSource,
  findings: Findings,
  witness: Witness | undefined,
) {
  const { history, feedCache } = ports;
  const { span } = source;
  const { partition, cut } = span;
  const checkpoint = (await readFeedCheckpoint(history, partition))?.position ?? 0;
  for await (const page of recomputeFeeds(ports, source, checkpoint)) {
    const { listings, rows, differences, missed } = await auditPage(history, page, span, checkpoint);
    await findings.add({ differences });
    await history.put(listings);
    await history.put(rows);
    if (listings.length + rows.length > 0) await feedCache.clear();
    await appendActivity(
      ports,
      [...missed].map((subject) => correction("recount", subject, ports.now())),
    );
  }
  await readVouched(history, partition, [], checkpoint);
  await writeFeedCheckpoint(history, partition, { position: cut, catchUpTo: 0, witness });
}

export async function verifyFeeds(ports: FeedAuditPorts, source: FeedSource, findings: Findings) {
  const { span } = source;
  const checkpoint = (await readFeedCheckpoint(ports.history, span.partition))?.position ?? 0;
  for await (const page of recomputeFeeds(ports, source, checkpoint)) {
    await findings.add(await auditPage(ports.history, page, span, checkpoint));
  }
}

/** A row that is merely behind is written, and is no difference. */
async function auditPage(
  history: HistoryStore,
  page: RecomputedTarget[],
  { partition, cut }: Span,
  checkpoint: Position,
): Promise<AuditedFeeds> {
  const keys = page.map(({ target }) => target.key);
  const stored = await readVouched(history, partition, keys, checkpoint);
  const audited: AuditedFeeds = { listings: [], rows: [], differences: [], missed: new Set() };
  const judged = page.flatMap((each) => {
    const { target, value } = each;
    const { stamp = 0, value: held = CLEARED } = stored.get(target.key) ?? {};
    // A follow that no void has named is not changed by a correction of others.
    if (stamp > cut && each.isCorrected && (each.isNamed || target.kind === "post")) audited.missed.add(each.subject);
    if (stamp > cut) return [];
    const before = ifReadable(() => decodePost(target.kind === "post" ? held : CLEARED)) ?? {};
    const listings = target.kind === "post" ? listingRows(target.id, before, decodePost(value), cut) : [];
    return { ...each, listings, isStored: isDeepStrictEqual(meaningOf(target, held), meaningOf(target, value)) };
  });

  const listed = await history.get(judged.flatMap(({ listings }) => listings.map(({ key }) => key)));
  for (const { target, subject, value, last, listings, isStored, isCorrected, isNamed } of judged) {
    const lacking = listings.filter((row) => isLacking(row, listed.get(row.key), cut));
    audited.listings.push(...lacking);
    // Its new stamp keeps a slow processor from applying a voided record after all.
    if (!isStored || (isCorrected && isNamed)) audited.rows.push({ key: target.key, stamp: cut, value });
    if (isCorrected || last >= checkpoint || (isStored && lacking.length === 0)) continue;
    // Reports are kept for good, and so hold no post's text.
    const name = target.kind === "post" ? "post" : `follower ${bareName(target.reader)}`;
    audited.differences.push({
      ...namesOfSubject(subject),
      value: name,
      served: isStored ? "not listed" : "wrong",
      correct: "restored",
    });
  }
  return audited;
}

/** A listing that is not stamped with the cut says everything by its stamp. */
function isLacking(wanted: HistoryRow, found: HistoryRow | undefined, cut: Position): boolean {
  if (!found) return wanted.value !== CLEARED;
  return wanted.stamp === cut ? found.stamp <= cut && found.value !== wanted.value : found.stamp < wanted.stamp;
}

/** Without what the row remembers of duplicates, which the archive's queries have left out. */
function meaningOf({ kind }: FeedTarget, value: string): object | undefined {
  return ifReadable(() => ({ ...(kind === "post" ? decodePost(value) : decodeFollow(value)), seen: undefined }));
}
