import { type PlacedCommand, verbOf } from "../../schemas/command.ts";
import { linkRequestKey } from "../../schemas/history-keys.ts";
import { LINK_COMMANDS, type LinkRequest } from "../../schemas/links/link.ts";
import { decodeLinkRequest, encodeLinkRequest } from "../../schemas/links/link-request.ts";
import type { Position } from "../../schemas/log/position.ts";
import { readDecided } from "../commands/command-progress.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";

/** The first body under an `Idempotency-Key` stands. Records it, and gives the commands but for the claims of any other. */
export async function admitRequests(
  history: HistoryStore,
  commands: PlacedCommand[],
  proved: Position,
): Promise<PlacedCommand[]> {
  const requests = commands.map(requestOf);
  const keys = [...new Set(requests.flatMap((request) => (request ? linkRequestKey(request.id) : [])))];
  if (keys.length === 0) return commands;
  const rows = await readDecided(history, keys, proved);
  const firsts: HistoryRow[] = [];

  const admitted = commands.filter(({ position }, index) => {
    const request = requests[index];
    if (!request) return true;
    const key = linkRequestKey(request.id);
    const first = rows.get(key);
    if (first) return decodeLinkRequest(first.value).print === request.print;
    const row = { key, stamp: position + 1, value: encodeLinkRequest(request) };
    rows.set(key, row);
    firsts.push(row);
    return true;
  });
  await history.put(firsts);
  return admitted;
}

export function requestOf({ command }: PlacedCommand): LinkRequest | undefined {
  return verbOf(command) === "create"
    ? LINK_COMMANDS.create.safeParse(JSON.parse(command.body)).data?.request
    : undefined;
}
