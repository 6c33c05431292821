import { groupBy } from "../../../core/collections.ts";
import { indexNames } from "../../../core/counts/member-index.ts";
import type { HistoryCache } from "../../../core/ports/history-cache.ts";
import type { HistoryStore } from "../../../core/ports/history-store.ts";
import type { LiveStore } from "../../../core/ports/live-store.ts";
import { beside } from "../../../schemas/access/workspace-names.ts";
import { idEntry } from "../../../schemas/counts/live-values.ts";
import { memberRow } from "../../../schemas/counts/rows.ts";
import { followKey, placeOfPost, postKey, timelineKey } from "../../../schemas/feeds/feed-keys.ts";
import { FOLLOW, postIdOf, USER_PREFIX, userOf } from "../../../schemas/feeds/post.ts";
import { boardRows, rowKey, subjectRows } from "../../../schemas/history-keys.ts";
import { decodeBoard, encodeBoard, ifReadable } from "../../../schemas/history-values.ts";
import type { Kind } from "../../../schemas/kinds.ts";
import { partitionOf } from "../../../schemas/log/partitioner.ts";
import type { Position } from "../../../schemas/log/position.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { type Erasure, journalIn } from "./erasures.ts";
import { type Change, mentions, type Person, subjectOfPerson } from "./scrub.ts";

export interface PurgePorts extends WholeLogPorts {
  history: HistoryStore;
  live: LiveStore;
  cache: HistoryCache;
}

interface Entry {
  partition: number;
  change: Change;
  kind: Kind;
  subject: string;
  metric: string;
  member: string | null;
  actor: string | null;
  id: string;
  ms: number;
}

/**
 * Deletes the rows and names that hold the person's id, and gives how many rows those were. `ends` has a position in each
 * partition that every run which saw the old files has cut before, so none of them can write a row back.
 */
export async function purgeViews(ports: PurgePorts, erasure: Erasure, ends: Position[]): Promise<number> {
  const { history, live, archive, engine } = ports;
  const { actor } = erasure;
  let deleted = 0;
  async function remove(partition: number, keys: string[]): Promise<void> {
    const stamp = ends[partition] as Position;
    const found = [...(await history.get([...new Set(keys)])).values()].filter((row) => row.stamp <= stamp);
    await history.remove(found.map(({ key }) => ({ key, stamp })));
    deleted += found.length;
  }

  const sql = `FROM ${await journalIn(archive.store, erasure)} WHERE change <> 'deadLetters'`;
  await engine.session(async (session) => {
    for await (const page of session.pages<Entry>(sql)) {
      for (const [partition, entries] of groupBy(page, (entry) => entry.partition)) {
        await remove(partition, entries.flatMap(keysOf));
        const telling = entries.filter(({ change, id }) => change === "aboutThem" || mentions(id, actor));
        await live.forgetIds(
          partition,
          telling.map(({ subject, id }) => idEntry(subject, id)),
        );
      }
    }
  });

  const subject = subjectOfPerson(erasure);
  const home = partitionOf(subject, ports.partitions);
  for await (const keys of history.keys(subjectRows(home, subject))) await remove(home, keys);
  return deleted;
}

/** The rows that one withdrawn record may have had a part in, and whose key or value has its member or author. */
function keysOf({ partition, change, kind, subject, metric, member, actor, ms }: Entry): string[] {
  const post = change === "posts" && kind === "post" ? postIdOf(subject) : undefined;
  if (post !== undefined) return [postKey(post), timelineKey(beside(subject, actor ?? ""), placeOfPost(ms, post))];
  if ((change !== "words" && change !== "aboutThem") || member === null) return [];
  const row = memberRow(subject, metric, member);
  const keys = [row, ...indexNames(row, { on: true, time: ms, since: ms })].map((name) => rowKey(partition, name));
  const author = metric === FOLLOW ? userOf(subject) : undefined;
  return author === undefined ? keys : [...keys, followKey(beside(subject, member), author)];
}

/** The person's own subject, where it is copied: in the cache, and on history's boards. */
export async function purgeCopies({ history, cache, partitions }: PurgePorts, person: Person): Promise<void> {
  const subject = subjectOfPerson(person);
  const home = partitionOf(subject, partitions);
  await cache.remove(home, subject);
  for await (const page of history.scan(boardRows(home, beside(subject, USER_PREFIX.slice(0, -1))))) {
    const rewritten = page.flatMap((row) => {
      const board = ifReadable(() => decodeBoard(row.value));
      return board?.scores.delete(subject) ? { ...row, value: encodeBoard(board) } : [];
    });
    await history.put(rewritten);
  }
}
