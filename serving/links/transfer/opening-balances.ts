import { createHash } from "node:crypto";
import type { PastClicks } from "../../../core/ports/past-clicks.ts";
import type { Spool } from "../../../core/ports/spool.ts";
import type { Producer } from "../../../producers/spool/producer.ts";
import type { Shipper } from "../../../producers/spool/shipper.ts";
import { type Activity, activity } from "../../../schemas/activity.ts";
import { totalCell, totalsRow } from "../../../schemas/counts/rows.ts";
import type { Link } from "../../../schemas/links/link.ts";
import { subjectOfLink } from "../../../schemas/links/link-names.ts";
import { balanceNote, balanceNoteKey, decodeBalanceNote } from "../../../schemas/spool/spool-notes.ts";
import type { MergedRow, MergedRows } from "../../counts/merged-rows.ts";

const METRIC = "click";

export interface BalancePorts {
  spool: Spool;
  producer: Producer;
  shipper: Shipper;
  rows: MergedRows;
  pastClicks: PastClicks;
}

/** The id of the command that imports a link, and of its balance. It is stored, so it can never change. */
export function importClaim(key: string, url: string): string {
  return `import.${createHash("sha256").update(`${key}\t${url}`).digest("base64url").slice(0, 22)}`;
}

/** Before the links are claimed, so that a run that dies before their balances leaves word of it. */
export async function noteBalancesDue(ports: BalancePorts, claims: string[]): Promise<void> {
  // Such word may still be waiting in the spool.
  await ports.shipper.drain();
  const fresh = claims.filter((claim) => ports.spool.note(balanceNoteKey(claim)) === undefined);
  return commit(ports, [], new Map(fresh.map((claim) => balanceNote(claim, "due"))));
}

/**
 * Sends each link's balance once. A second copy would have the same id and time, but live forgets ids, and would count it
 * until the next reconcile. So the spool notes what was sent, and where it has no note the link's total tells.
 * Visits that were imported before the link are among its clicks, so its balance is the rest.
 */
export async function sendBalances(ports: BalancePorts, balances: { link: Link; clicks: number }[]): Promise<void> {
  const stateOf = ({ claim }: Link) => decodeBalanceNote(ports.spool.note(balanceNoteKey(claim)));
  const rowOf = (link: Link): string => totalsRow(subjectOfLink(link));
  const open = balances.filter(({ link }) => stateOf(link) !== "sent");
  const clicked = open.filter(({ clicks }) => clicks > 0);
  const totals = await ports.rows.read(clicked.map(({ link }) => rowOf(link)));
  const events: Activity[] = [];
  for (const { link, clicks } of clicked) {
    const subject = subjectOfLink(link);
    const { cells, reasons } = totals.get(rowOf(link)) as MergedRow;
    const total = cells.get(totalCell(METRIC)) ?? 0;
    if (!stateOf(link) && clicks <= total) continue;
    const mayHaveVisits = total > 0 || reasons.length > 0;
    const amount = clicks - (mayHaveVisits ? ((await ports.pastClicks.visits()).get(subject) ?? 0) : 0);
    if (amount > 0)
      events.push(activity({ kind: "balance", subject, metric: METRIC, id: link.claim, time: link.createdAt, amount }));
  }
  await commit(ports, events, new Map(open.map(({ link }) => balanceNote(link.claim, "sent"))));
}

async function commit(
  { producer, shipper }: BalancePorts,
  events: Activity[],
  notes: Map<string, Buffer>,
): Promise<void> {
  if (notes.size === 0) return;
  await producer.appendAll(events, notes);
  await shipper.drain();
}
