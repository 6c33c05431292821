import type { Retraction } from "../../core/audit/corrections.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { appendActivity } from "../../core/log/append-activity.ts";
import { correction, decodeNote, type RetractionNote, retractionSubject } from "../../schemas/counts/corrections.ts";
import type { Kind } from "../../schemas/kinds.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { quoted } from "../../schemas/text.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { voidsIn } from "../sql/counting-sql.ts";
import { recordsOrNone } from "../sql/sandbox.ts";
import { literal } from "../sql/sql-text.ts";

type Signed = Pick<RetractionNote, "author" | "reason">;

async function allRecords({ archive }: WholeLogPorts): Promise<string> {
  return recordsOrNone(await archive.activityPaths());
}

/** Those in the archive, newest first. */
export async function listRetractions(ports: WholeLogPorts): Promise<Retraction[]> {
  const sql = `SELECT kind, subject, ms, body FROM ${await allRecords(ports)}
    WHERE kind IN ('retraction', 'unretraction') ORDER BY kind, ms, pos`;
  const rows = await ports.engine.session((session) =>
    session.all<{ kind: Kind; subject: string; ms: number; body: string | null }>(sql),
  );
  const found = new Map<string, Retraction>();
  for (const { kind, subject, ms, body } of rows) {
    const [note, known] = [decodeNote(body), found.get(subject)];
    const id = subject.slice(retractionSubject("").length);
    if (note && kind === "retraction" && !known) found.set(subject, { id, time: isoTime(ms), ...note, undone: null });
    if (note && kind === "unretraction" && known) known.undone ??= { ...note, time: isoTime(ms) };
  }
  return [...found.values()].reverse();
}

/** Gives the partitions to reconcile. The note comes last, so that an undoing which dies half way is not listed as done. */
export async function undoRetraction(ports: WholeLogPorts, id: string, signed: Signed): Promise<number[]> {
  const retraction = (await listRetractions(ports)).find((each) => each.id === id);
  if (!retraction) throw new BadRequest("no-such-retraction", `There is no retraction ${quoted(id)}.`);
  const sql = `SELECT DISTINCT subject, undone FROM ${voidsIn(await allRecords(ports))} WHERE retraction = ${literal(id)}`;
  const partitions = new Set<number>();
  await ports.engine.session(async (session) => {
    for await (const page of session.pages<{ subject: string; undone: boolean }>(sql)) {
      for (const { subject } of page) partitions.add(partitionOf(subject, ports.partitions));
      const standing = page.filter(({ undone }) => !undone);
      await appendActivity(
        ports,
        standing.map(({ subject }) => correction("unvoid", subject, ports.now(), { retraction: id })),
      );
    }
  });
  if (!retraction.undone)
    await appendActivity(ports, [correction("unretraction", retractionSubject(id), ports.now(), signed)]);
  return [...partitions];
}
