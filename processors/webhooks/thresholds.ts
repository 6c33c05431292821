import { isoTime } from "../../core/calendar.ts";
import { Outage } from "../../core/errors.ts";
import type { Reason } from "../../core/shapes.ts";
import { waitUntil } from "../../core/waiting.ts";
import { newDelivery, type Webhook } from "../../core/webhooks/webhooks.ts";
import { bareName, workspaceOf } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import { type Cells, totalCell, totalsRow } from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Delivery } from "../../schemas/webhooks/webhook-values.ts";
import { linkIn } from "./click-messages.ts";

const AWAIT_COUNTING_MS = 2000;
/** With these a total may be far too low, and they pass. Any other reason goes into the message. */
const WAITED_OUT: Reason[] = ["live-unavailable", "history-unavailable", "history-missing"];
/** These say that the log has gone on, which the position shows better. */
const OF_AGE: Reason[] = ["behind", "catching-up"];

interface Totals {
  cells: Cells;
  /** It has every record before this. */
  position: Position;
  reasons: Reason[];
}

export interface ThresholdPorts {
  rows: { read(rows: string[]): Promise<Map<string, Totals>> };
  now: () => number;
}

/** What some records can have added to one count. */
interface Rise {
  subject: string;
  metric: string;
  isSum: boolean;
  most: number;
}

/**
 * The thresholds that counts stand at or above, and may have been below before these records, which end at `end`.
 * Counting is ahead by some records, each of which is taken to have added all that it could. So a crossing is missed only
 * if the total has fallen back by then, and a threshold may be found that was passed before.
 */
export async function findReached(
  ports: ThresholdPorts,
  webhooksOf: (workspace: string) => Webhook[],
  { records, end }: { records: Activity[]; end: Position },
): Promise<{ webhook: Webhook; delivery: Delivery }[]> {
  const watched = risesIn(records).flatMap((rise) => {
    const watchers = webhooksOf(workspaceOf(rise.subject)).flatMap((webhook) =>
      webhook.thresholds
        .filter(
          ({ metric, subject }) =>
            metric === rise.metric && (subject ?? bareName(rise.subject)) === bareName(rise.subject),
        )
        .map(({ count }) => ({ webhook, count })),
    );
    return watchers.length > 0 ? { ...rise, watchers } : [];
  });
  if (watched.length === 0) return [];
  const totals = await readTotals(
    ports,
    watched.map(({ subject }) => totalsRow(subject)),
    end,
  );
  const timestamp = isoTime(ports.now());

  return watched.flatMap(({ subject, metric, isSum, most, watchers }) => {
    const { cells, position, reasons: all } = totals.get(totalsRow(subject)) as Totals;
    const total = cells.get(totalCell(metric)) ?? 0;
    const leastBefore = isSum && position > end ? Number.NEGATIVE_INFINITY : total - most - (position - end);
    const reasons = all.filter((reason) => !OF_AGE.includes(reason));
    return watchers
      .filter(({ count }) => leastBefore < count && count <= total)
      .map(({ webhook, count }) => {
        const doubt = { partial: reasons.length > 0, reasons };
        const data = { ...linkIn(subject), subject: bareName(subject), metric, threshold: count, total, ...doubt };
        const message = { type: "count.reached", timestamp, data } as const;
        return { webhook, delivery: newDelivery(webhook, `${metric} ${count} ${subject}`, message) };
      });
  });
}

function risesIn(records: Activity[]): Rise[] {
  const rises = new Map<string, Rise>();
  for (const { kind, subject, metric, amount, bot } of records) {
    const isSum = kind === "sum";
    if (bot || (isSum ? amount <= 0 : kind !== "tally" && kind !== "on")) continue;
    const rise = rises.get(`${metric} ${subject}`) ?? { subject, metric, isSum, most: 0 };
    rise.most += amount;
    rises.set(`${metric} ${subject}`, rise);
  }
  return [...rises.values()];
}

async function readTotals({ rows }: ThresholdPorts, names: string[], end: Position): Promise<Map<string, Totals>> {
  const isUsable = ({ position, reasons }: Totals) =>
    position >= end && !reasons.some((each) => WAITED_OUT.includes(each));
  // All are of one partition, so one row tells how far counting is.
  await waitUntil(async () => [...(await rows.read(names.slice(0, 1))).values()].every(isUsable), AWAIT_COUNTING_MS);
  const totals = await rows.read(names);
  if ([...totals.values()].every(isUsable)) return totals;
  throw new Outage("counts-awaited", "Webhooks with thresholds wait for counts that are behind or out of reach.");
}
