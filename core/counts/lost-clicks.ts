import type { Shortfall } from "../../schemas/spool/spool-state.ts";
import { plural } from "../../schemas/text.ts";
import { isoTime } from "../calendar.ts";
import { sum } from "../collections.ts";
import { listEntities, type Stored } from "../commands/catalog.ts";
import { newCommand, type Submit } from "../commands/submit-commands.ts";
import { machineTime } from "../machine-time.ts";
import type { HistoryStore } from "../ports/history-store.ts";
import type { Spool } from "../ports/spool.ts";

/**
 * Clicks that were redirected and never reached the spool. An edge notes them in its data folder. From there they go
 * into the log of commands, so that every `status` knows of them, after any wipe, until an operator accepts the loss.
 */

/** The name under which an edge announces itself while it holds clicks in memory. */
export const HOLDING_CLICKS = "holding clicks";
/** A process that holds clicks says so several times a second. After this long it is taken for dead. */
const SILENCE_MS = 5000;

export type Loss = Stored<"loss">["body"];

interface Ports {
  spool: Spool;
  submit: Submit;
  now: () => number;
}

export const isOver = ({ held, stamp }: Shortfall): boolean =>
  held === 0 || Math.abs(machineTime() - stamp) > SILENCE_MS;

export const lossOf = ({ held, lost, from, to }: Shortfall): Loss => ({ clicks: held + lost, from, to });

/** Moves to the log the shortfalls of this data folder that are over. */
export async function reportLosses({ spool, submit, now }: Ports): Promise<void> {
  for (const shortfall of spool.shortfalls().filter(isOver)) {
    const body = lossOf(shortfall);
    // With the number, since a process that was only stalled may go on to lose more.
    const key = `${shortfall.id}.${body.clicks}`;
    await submit([newCommand({ time: now(), action: "create", entity: "loss", key, body })]);
    const isSame = ({ id, stamp }: Shortfall): boolean => id === shortfall.id && stamp === shortfall.stamp;
    if (spool.shortfalls().some(isSame)) spool.keepShortfall({ ...shortfall, held: 0, lost: 0 });
  }
}

export async function openLosses(history: Pick<HistoryStore, "scan">): Promise<Stored<"loss">[]> {
  return (await listEntities(history, "loss")).filter(({ deletedAt }) => deletedAt === null);
}

/** Gives how many clicks they were. */
export async function acceptLostClicks(ports: Ports & { history: HistoryStore }): Promise<number> {
  await reportLosses(ports);
  const losses = await openLosses(ports.history);
  const time = ports.now();
  const commands = losses.map(({ key }) => newCommand({ time, action: "delete", entity: "loss", key, body: {} }));
  if (commands.length > 0) await ports.submit(commands);
  return sum(losses.map(({ body }) => body.clicks));
}

export function describeLosses(losses: Loss[]): string {
  const clicks = plural(sum(losses.map((loss) => loss.clicks)), "click");
  const from = losses.reduce((time, loss) => Math.min(time, loss.from), Number.POSITIVE_INFINITY);
  const to = losses.reduce((time, loss) => Math.max(time, loss.to), 0);
  return (
    `Up to ${clicks} between ${isoTime(from)} and ${isoTime(to)} got a redirect and no room in an edge's spool, so links' ` +
    "counts lack them. Run `tallyhouse accept-gaps` to accept that."
  );
}
