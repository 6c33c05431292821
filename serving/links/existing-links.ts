import { isDeepStrictEqual } from "node:util";
import { Outage } from "../../core/errors.ts";
import { targetKeyOf } from "../../core/links/link-indexes.ts";
import { isActive, isUsedUp } from "../../core/links/link-rules.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { readRow } from "../../core/read-rows.ts";
import { ALL_PLACES, lastPart, ownerRows, targetRows, targetsIndexedKey } from "../../schemas/history-keys.ts";
import { decodeIndexedUpTo, decodePointer, encodeIndexedUpTo, encodePointer } from "../../schemas/history-values.ts";
import { type Link, SETTINGS, type WholeLink } from "../../schemas/links/link.ts";
import { isAt } from "../../schemas/links/link-names.ts";
import type { LinkPorts } from "./link-ports.ts";
import type { LinkDraft } from "./parse-link.ts";

const ROWS_PER_STEP = 250;
/** Of an owner's links to one target, the newest so many are looked at. */
const MAX_ROWS_READ = 1000;
const MAX_INDEXING_MS = 5000;

/** A link that lets other visitors through, or sends them elsewhere, is not the one that was asked for. */
const MUST_AGREE = ["url", "viewers", "rules", "split", "startsAt", "maxVisits", "fallbackUrl", "password"] as const;

export function askedIn({ given }: LinkDraft): unknown[] {
  return MUST_AGREE.map((name) => given[name] ?? SETTINGS.unset[name]);
}

export function standsFor(link: Link | undefined, draft: LinkDraft, owner: string, now: number): link is WholeLink {
  return (
    isActive(link, now) &&
    !isUsedUp(link) &&
    link.owner === owner &&
    isAt(link, draft.site) &&
    isDeepStrictEqual(
      MUST_AGREE.map((name) => link.settings[name]),
      askedIn(draft),
    ) &&
    (draft.given.forwardQuery ?? link.settings.forwardQuery) === link.settings.forwardQuery
  );
}

/** The owner's newest link that stands for the draft. Failing that, `newest` names their last to its target that is over. */
export async function findExisting(
  ports: LinkPorts,
  owner: string,
  draft: LinkDraft,
): Promise<{ link: WholeLink } | { newest: string }> {
  let [newest, rowsRead] = ["", 0];
  for await (const page of ports.history.scan(targetRows(owner, draft.given.url), ROWS_PER_STEP)) {
    const links = await ports.links.readPointed(page);
    const link = links.find((each) => standsFor(each, draft, owner, ports.now()));
    if (link) return { link };
    // Not one that is being written, which has its place in the index first. Rivals would differ on that.
    const isOver = (link: Link): boolean => !isActive(link, ports.now()) || isUsedUp(link);
    newest ||= page.find((row, at) => (links[at] ? isOver(links[at]) : !decodePointer(row.value)))?.key ?? "";
    rowsRead += page.length;
    if (rowsRead >= MAX_ROWS_READ) break;
  }
  return { newest };
}

/** Gives the links that version 0.1 made their rows by target, once for each owner. A long job takes several requests. */
export async function indexTargets(ports: LinkPorts, owner: string): Promise<void> {
  const { history } = ports;
  const key = targetsIndexedKey(owner);
  const row = await readRow(history, key);
  const after = row && decodeIndexedUpTo(row.value);
  if (after === ALL_PLACES) return;
  const reach = (place: string) => history.put([{ key, stamp: 1, value: encodeIndexedUpTo(place) }]);
  const deadline = performance.now() + MAX_INDEXING_MS;
  for await (const page of history.scan(ownerRows(owner, after), ROWS_PER_STEP)) {
    // With the stamp of its creation, which yields to whatever a command has made of the row.
    const rows = (await ports.links.readPointed(page)).flatMap((link) =>
      link && "settings" in link
        ? { key: targetKeyOf(link), stamp: link.position + 1, value: encodePointer(link) }
        : [],
    );
    await history.put(rows);
    if (performance.now() < deadline) continue;
    await reach(lastPart((page.at(-1) as HistoryRow).key));
    throw new Outage("catching-up", "This user's links are being indexed by their targets. Try again.");
  }
  // An empty scan proves nothing by itself.
  await ports.links.readStored([]);
  await reach(ALL_PLACES);
}
