import type { PlacedCommand } from "../../schemas/command.ts";
import { expiryKey, linkKey, ownerKey, ownerPlace, replacedLinkKey } from "../../schemas/history-keys.ts";
import { CLEARED, encodeLink, encodePointer } from "../../schemas/history-values.ts";
import type { Link } from "../../schemas/links/link.ts";
import type { Position } from "../../schemas/log/position.ts";
import { readDecided } from "../commands/command-progress.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import type { CachedLink } from "../ports/link-cache.ts";
import { admitRequests } from "./admit-requests.ts";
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
  const [rows, admitted] = await Promise.all([
    readDecided(history, keys.map(linkKey), proved),
    admitRequests(history, commands, proved),
  ]);
  const written = new Map<string, HistoryRow>();
  const indexed = new Map<string, HistoryRow>();
  const replacing: PlacedCommand[] = [];
  let areAllNew = true;
  function index(link: Link, stamp: Position): void {
    for (const key of indexKeys(link)) indexed.set(key, { key, stamp, value: encodePointer(link) });
  }

  for (const placed of admitted) {
    const [key, stamp] = [linkKey(placed.command.key), placed.position + 1];
    const row = rows.get(key);
    if (row?.stamp === stamp) index(readLinkRow(row.value), stamp);
    if (row && row.stamp >= stamp) continue;
    const before = row && readLinkRow(row.value);
    const after = applyLinkCommand(before, placed);
    if (!after) continue;
    if (before && before.claim !== after.claim) {
      replacing.push(placed);
      const name = replacedLinkKey(before.claim);
      indexed.set(name, { key: name, stamp, value: encodeLink(tombstoneOf(before, after.createdAt)) });
    }
    for (const name of indexKeys(before)) indexed.set(name, { key: name, stamp, value: CLEARED });
    index(after, stamp);
    areAllNew &&= before === undefined;
    const changed = { key, stamp, value: encodeLink(after) };
    rows.set(key, changed);
    written.set(key, changed);
  }
  // Links last: once its link's row is written, a command is not decided again. It only has its link indexed again,
  // which is all that a new one needs.
  await resetCounts(ports, replacing);
  if (!areAllNew) await history.put([...indexed.values()]);
  await history.put([...(areAllNew ? indexed.values() : []), ...written.values()]);

  return new Map(
    keys.flatMap((key) => {
      const row = rows.get(linkKey(key));
      return row && row.stamp > from ? [[key, row] as const] : [];
    }),
  );
}

function indexKeys(link: Link | undefined): string[] {
  if (link === undefined || "ended" in link) return [];
  const { expiresAt } = link.settings;
  const owned = ownerKey(link.owner, ownerPlace(link.position));
  return expiresAt === null ? [owned] : [owned, expiryKey(expiresAt, link.key)];
}
