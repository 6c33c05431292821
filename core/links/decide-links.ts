import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { type PlacedCommand, verbOf } from "../../schemas/command.ts";
import { linkKey, replacedLinkKey } from "../../schemas/history-keys.ts";
import { CLEARED, encodeLink, encodePointer, STAMP_ONLY } from "../../schemas/history-values.ts";
import type { Link } from "../../schemas/links/link.ts";
import type { Position } from "../../schemas/log/position.ts";
import { watchedKey } from "../../schemas/webhooks/webhook-keys.ts";
import { readDecided } from "../commands/command-progress.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import type { CachedLink } from "../ports/link-cache.ts";
import { linkChangeRow } from "../webhooks/changes.ts";
import { admitRequests } from "./admit-requests.ts";
import { admissionOf } from "./link-commands.ts";
import { indexKeys } from "./link-indexes.ts";
import { applyLinkCommand, readLinkRow, tombstoneOf } from "./link-rules.ts";
import { type ResetPorts, resetCounts } from "./reset-counts.ts";

export interface Span {
  from: Position;
  to: Position;
  /** History must prove to have every command before it. None from there up to `from` has a row in common with these. */
  proved: Position;
}

/** Writes what the commands from `from` on make of their links. Gives each link that has changed since, by anyone's hand. */
export async function decideLinks(
  ports: ResetPorts & { history: HistoryStore },
  commands: PlacedCommand[],
  { from, proved }: Span,
): Promise<Map<string, CachedLink>> {
  const { history } = ports;
  const keys = [...new Set(commands.map(({ command }) => command.key))];
  if (keys.length === 0) return new Map();
  const firstKeys = new Set([...keys.map(linkKey), ...commands.flatMap(ownerClaiming).map(watchedKeyOf)]);
  const [rows, admitted] = await Promise.all([
    readDecided(history, [...firstKeys], proved),
    admitRequests(history, commands, proved),
  ]);
  const batch = new LinkBatch(keys, rows);
  // After the links. A link's row is written after the admissions that it counts, so none of those is missed.
  const more = [...commands.flatMap(({ command }) => admissionOf(command) ?? []), ...batch.owners().map(watchedKeyOf)];
  const unread = [...new Set(more)].filter((key) => !firstKeys.has(key));
  if (unread.length > 0) for (const [key, row] of await readDecided(history, unread, proved)) rows.set(key, row);
  for (const placed of admitted) batch.decide(placed);

  // Links last: once its link's row is written, a command is not decided again. It only has its link indexed again,
  // which is all that a new one needs.
  const [written, others] = [batch.linkRows(), [...batch.others.values()]];
  await resetCounts(ports, batch.replacing);
  if (!batch.areAllNew) await history.put(others);
  await history.put([...(batch.areAllNew ? others : []), ...written]);

  for (const row of written) rows.set(row.key, row);
  return new Map(
    keys.flatMap((key) => {
      const row = rows.get(linkKey(key));
      return row && row.stamp > from ? [[key, row] as const] : [];
    }),
  );
}

const watchedKeyOf = (owner: string): string => watchedKey(workspaceOf(owner));

function ownerClaiming({ command }: PlacedCommand): string[] {
  return verbOf(command) === "create" ? [JSON.parse(command.body).owner] : [];
}

/** The verdicts on some commands, before any is written. */
class LinkBatch {
  /** The rows that go with the links' own. */
  readonly others = new Map<string, HistoryRow>();
  /** Claims that have taken a key over. */
  readonly replacing: PlacedCommand[] = [];
  areAllNew = true;
  private readonly links = new Map<string, { link: Link; stamp: Position; isChanged: boolean }>();
  private readonly stored: Map<string, HistoryRow>;

  constructor(names: string[], stored: Map<string, HistoryRow>) {
    for (const { key, stamp, value } of names.flatMap((name) => stored.get(linkKey(name)) ?? []))
      this.links.set(key, { link: readLinkRow(value), stamp, isChanged: false });
    this.stored = stored;
  }

  owners(): string[] {
    return [...this.links.values()].map(({ link }) => link.owner);
  }

  decide(placed: PlacedCommand): void {
    const [key, stamp] = [linkKey(placed.command.key), placed.position + 1];
    const held = this.links.get(key);
    if (held?.stamp === stamp) this.index(held.link, stamp);
    if (held && held.stamp >= stamp) return;
    const admission = admissionOf(placed.command);
    // The log may have a command twice, and one visitor uses one visit.
    if (admission && ((this.stored.get(admission) ?? this.others.get(admission))?.stamp ?? stamp) < stamp) return;
    const before = held?.link;
    const after = applyLinkCommand(before, placed);
    if (!after) return;
    this.links.set(key, { link: after, stamp, isChanged: true });
    this.areAllNew &&= before === undefined;
    if (admission) this.put(admission, stamp, STAMP_ONLY);
    else this.follow(placed, before, after);
  }

  private follow(placed: PlacedCommand, before: Link | undefined, after: Link): void {
    const stamp = placed.position + 1;
    const change = this.stored.has(watchedKeyOf(after.owner)) && linkChangeRow(placed, before, after);
    if (change) this.others.set(change.key, change);
    if (before && before.claim !== after.claim) {
      this.replacing.push(placed);
      this.put(replacedLinkKey(before.claim), stamp, encodeLink(tombstoneOf(before, after.createdAt)));
    }
    for (const name of indexKeys(before)) this.put(name, stamp, CLEARED);
    this.index(after, stamp);
  }

  linkRows(): HistoryRow[] {
    return [...this.links].flatMap(([key, { link, stamp, isChanged }]) =>
      isChanged ? { key, stamp, value: encodeLink(link) } : [],
    );
  }

  private index(link: Link, stamp: Position): void {
    for (const key of indexKeys(link)) this.put(key, stamp, encodePointer(link));
  }

  private put(key: string, stamp: Position, value: string): void {
    this.others.set(key, { key, stamp, value });
  }
}
