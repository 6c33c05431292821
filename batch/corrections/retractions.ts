import type { Retraction } from "../../core/audit/corrections.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { appendActivity } from "../../core/log/append-activity.ts";
import { bareName, storedName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { correction, decodeNote, type RetractionNote, retractionSubject } from "../../schemas/counts/corrections.ts";
import type { Kind } from "../../schemas/kinds.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { quoted } from "../../schemas/text.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { rules } from "../sql/counting-rules.ts";
import { literal, recordsOrNone } from "../sql/sql-text.ts";
import { isIn } from "../sql/workspace-sql.ts";

type Signed = Pick<RetractionNote, "author" | "reason">;

async function recordsWith(
  { archive, partitions }: WholeLogPorts,
  workspace: WorkspaceId,
  ...kinds: Kind[]
): Promise<string> {
  return `(FROM ${recordsOrNone(await archive.activityPaths(partitions, ...kinds))} WHERE ${isIn(workspace)})`;
}

/** Those in the archive, newest first. */
export async function listRetractions(ports: WholeLogPorts, workspace: WorkspaceId): Promise<Retraction[]> {
  const sql = `SELECT kind, subject, ms, body FROM ${await recordsWith(ports, workspace, "retraction", "unretraction")}
    WHERE kind IN ('retraction', 'unretraction') ORDER BY kind, ms, pos`;
  const rows = await ports.engine.session((session) =>
    session.all<{ kind: Kind; subject: string; ms: number; body: string | null }>(sql),
  );
  const found = new Map<string, Retraction>();
  for (const { kind, subject, ms, body } of rows) {
    const [note, known] = [decodeNote(body), found.get(subject)];
    const id = bareName(subject).slice(retractionSubject("").length);
    if (note && kind === "retraction" && !known) found.set(subject, { id, time: isoTime(ms), ...note, undone: null });
    if (note && kind === "unretraction" && known) known.undone ??= { ...note, time: isoTime(ms) };
  }
  return [...found.values()].reverse();
}

/** Gives the partitions to reconcile. The note comes last, so that an undoing which dies half way is not listed as done. */
export async function undoRetraction(
  ports: WholeLogPorts,
  workspace: WorkspaceId,
  id: string,
  signed: Signed,
): Promise<number[]> {
  const retraction = (await listRetractions(ports, workspace)).find((each) => each.id === id);
  if (!retraction) throw new BadRequest("no-such-retraction", `There is no retraction ${quoted(id)}.`);
  const sql = `SELECT DISTINCT subject, undone FROM ${rules.voids(await recordsWith(ports, workspace, "void", "unvoid"))} WHERE retraction = ${literal(id)}`;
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
    await appendActivity(ports, [
      correction("unretraction", storedName(workspace, retractionSubject(id)), ports.now(), signed),
    ]);
  return [...partitions];
}
