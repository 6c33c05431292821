import { randomBytes } from "node:crypto";
import type { Directory } from "../../core/access/directory.ts";
import type { Attempt, PartitionReport } from "../../core/audit/runs.ts";
import { HARMLESS_LEAD_MS } from "../../core/counts/clock-leads.ts";
import { type Floor, liveFloor, readFloor, writeFloor } from "../../core/counts/floor.ts";
import { advanceMarks } from "../../core/counts/marks.ts";
import type { PartitionJob } from "../../core/ports/jobs.ts";
import { attemptName, planName, reportName } from "../../schemas/archive-layout.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import type { Witness } from "../../schemas/log/witness.ts";
import { proveActivity, proveCommands } from "../archive/prove-files.ts";
import { saveJson } from "../archive/save-json.ts";
import { noteStrays } from "../corrections/deletion/deletions.ts";
import { type AuditPorts, audit, historyLost } from "../publish/audit.ts";
import { type FeedRepairPorts, repairFeeds } from "../publish/audit-feeds.ts";
import { BoardKeeper } from "../publish/board-keeper.ts";
import { Findings } from "../publish/findings.ts";
import type { Session } from "../sql/engine.ts";
import { type CutPorts, makeCut } from "./cut.ts";
import { type Facts, gatherFacts } from "./gather-facts.ts";
import { saveSnapshot } from "./member-snapshots.ts";
import { wordsAfter } from "./recompute.ts";
import type { Span } from "./survey.ts";

/** Per partition and run. Other subjects come back into the cache when they are next read. */
const MAX_WARMED_SUBJECTS = 2000;

export interface ReconcilePorts extends CutPorts, AuditPorts, FeedRepairPorts {
  directory: Directory;
  /** How long the log keeps records that are archived and reconciled. */
  keepLogMs: number;
  /** Reads these subjects as any reader would. Reconcile never writes the cache itself. */
  warm(subjects: string[]): Promise<void>;
}

/** Kept in the archive before a run does anything. */
export interface Plan {
  startedAt: string;
  partitions: number[];
}

export function newRunId(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")}-${randomBytes(3).toString("hex")}`;
}

/** Records which partitions a new run is to do, and gives its id. */
export async function beginRun({ archive, engine, now }: ReconcilePorts, partitions: number[]): Promise<string> {
  const run = newRunId(now());
  const plan: Plan = { startedAt: new Date(now()).toISOString(), partitions };
  await saveJson(engine, plan, (file) => archive.store.createIfAbsent(planName(run), file));
  return run;
}

/** Every partition, and from scratch the one that has gone longest without, so that damage anywhere is found. */
export async function planNightly(ports: ReconcilePorts): Promise<PartitionJob[]> {
  const partitions = allPartitions(ports.partitions);
  const floors = await Promise.all(partitions.map((partition) => readFloor(ports.history, partition)));
  const rederivedAt = floors.map((floor) => floor?.rederivedAt ?? 0);
  const stalest = rederivedAt.indexOf(Math.min(...rederivedAt));
  const run = await beginRun(ports, partitions);
  return partitions.map((partition) => ({ run, partition, full: partition === stalest }));
}

/** Moves a partition's floor to a fresh cut. It may die at any step, and other runs may overlap it. */
export async function reconcilePartition(
  ports: ReconcilePorts,
  job: PartitionJob,
  options = { acceptNewLog: false },
): Promise<PartitionReport> {
  const { partition } = job;
  const startedAt = ports.now();
  const { cut, floor, witness, followsLoss } = await makeCut(ports, partition, options);
  const wasClockAhead = (floor?.clock ?? 0) - startedAt > HARMLESS_LEAD_MS.days;
  const full = job.full || !floor || followsLoss || wasClockAhead;
  const span = { partition, floor: floor?.position ?? 0, cut, full, hasClaims: floor?.latestClaim !== undefined };
  await proveActivity(ports, partition, floor, full);
  if (partition === 0) await proveCommands(ports);
  await noteStrays(ports, span);
  const findings = new Findings(({ count: drift, listed: corrections }) => {
    const attempt: Attempt = { partition, startedAt: new Date(startedAt).toISOString(), drift, corrections };
    const name = attemptName(job.run, partition, cut);
    return saveJson(ports.engine, attempt, (file) => ports.archive.store.replace(name, file));
  });

  const { report, hotSubjects } = await ports.engine.session(async (session) => {
    const facts = await gatherFacts(session, ports.archive, ports.calendar, span);
    const hotSubjects = await publishRows(ports, session, span, facts, findings);
    await repairFeeds(ports, session, span, findings, witness);
    await moveFloor(ports, span, floor, { ...facts, witness });
    const report = reportOn(job.run, span, facts, findings, { startedAt, endedAt: ports.now() });
    await saveJson(ports.engine, report, (file) =>
      ports.archive.store.createIfAbsent(reportName(job.run, partition), file),
    );
    await saveSnapshot(ports.archive.store, session, partition, { cut, words: wordsAfter(facts) });
    return { report, hotSubjects };
  });

  await ports.live.sweep(partition);
  await ports.warm(hotSubjects);
  await ports.log.trim("activity", { partition, offset: offsetOf(cut) }, ports.now() - ports.keepLogMs);
  return report;
}

/** Gives the subjects that are worth warming. */
async function publishRows(ports: ReconcilePorts, session: Session, span: Span, facts: Facts, findings: Findings) {
  const hotSubjects: string[] = [];
  const boards = new BoardKeeper(ports, span);
  for await (const page of audit(ports, session, span, facts)) {
    await findings.add(page);
    await ports.history.put(page.writes);
    await boards.add(page.counters);
    hotSubjects.push(...page.hotSubjects.slice(0, MAX_WARMED_SUBJECTS - hotSubjects.length));
  }
  await ports.history.put(boards.rows());
  return hotSubjects;
}

async function moveFloor(
  ports: ReconcilePorts,
  span: Span,
  old: Floor | undefined,
  facts: Facts & { witness: Witness | undefined },
): Promise<void> {
  const { history, live, now } = ports;
  // If history was wiped meanwhile, a new floor would vouch for rows that are gone.
  const current = await readFloor(history, span.partition);
  if (old && (current?.position ?? 0) < old.position) throw historyLost(span.partition);
  // The first floor has nothing below it.
  const before = span.full || old?.position === positionOf(1, 0) ? undefined : old;
  const floor: Floor = {
    position: span.cut,
    witness: facts.witness,
    clock: Math.max(now(), (span.full ? 0 : current?.clock) ?? 0),
    ...advanceMarks(before, facts.marks, now()),
    idTimes: before && !before.idTimes ? undefined : endsOf([...(before?.idTimes ?? []), ...facts.idTimes]),
    latestClaim: endsOf([before?.latestClaim ?? [], facts.claimTimes].flat())[1],
    rederivedAt: span.full ? now() : (current?.rederivedAt ?? 0),
  };
  // History first: a live floor ahead of it would hide events that a restart from history then lacks.
  await writeFloor(history, span.partition, floor);
  await live.raiseFloor(span.partition, liveFloor(floor));
}

/** The least and the greatest, or none. */
function endsOf(values: number[]): number[] {
  const sorted = values.toSorted((a, b) => a - b);
  return [...sorted.slice(0, 1), ...sorted.slice(-1)];
}

function reportOn(
  run: string,
  span: Span,
  facts: Facts,
  findings: Findings,
  { startedAt, endedAt }: { startedAt: number; endedAt: number },
): PartitionReport {
  const place = (position: Position) => ({ generation: generationOf(position), offset: offsetOf(position) });
  return {
    version: 1,
    run,
    partition: span.partition,
    full: span.full,
    from: span.full ? { generation: 1, offset: 0 } : place(span.floor),
    to: place(span.cut),
    startedAt: new Date(startedAt).toISOString(),
    durationMs: endedAt - startedAt,
    events: facts.events,
    drift: findings.count,
    deadLetters: facts.deadLetters,
    liveCompared: findings.liveCompared,
    corrections: findings.listed,
  };
}
