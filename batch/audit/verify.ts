import { readFloor } from "../../core/counts/floor.ts";
import { Outage } from "../../core/errors.ts";
import type { Segment } from "../../schemas/commits.ts";
import type { Position } from "../../schemas/log/position.ts";
import { catalogued, described } from "../archive/catalog.ts";
import { withKinds } from "../archive/sources.ts";
import { filesOfTables, tableCommits } from "../job/table-commits.ts";
import { Findings } from "../publish/findings.ts";
import { type CutPorts, makeCut } from "../reconcile/cut.ts";
import { recordsIn } from "../sql/sql-text.ts";
import { type Compared, type ComparePorts, compareSpan } from "./compare-span.ts";

/** Compares what is served with the archive, both as of a fresh cut, so that traffic causes no false alarm. */
export async function verifyPartition(ports: CutPorts & ComparePorts, partition: number): Promise<Compared> {
  const { archive } = ports;
  const { cut, floor: { position: floor = 0 } = {} } = await makeCut(ports, partition, { acceptNewLog: false });
  await archive.checkChain(await archive.files("activity", partition), 0, [floor, cut]);
  await checkTables(ports, partition);
  const compared = await compareSpan(ports, { partition, floor, cut }, await catalogued(ports, partition));
  if (compared.findings.liveCompared) return compared;
  throw new Outage("live-behind", `Live counting is behind in partition ${partition}, so it cannot be verified yet.`);
}

/** The same as of the archive's last cut, with no write to any store. A replay leaves what came after that to live. */
export async function previewReplay(ports: ComparePorts, partition: number): Promise<Compared> {
  const { archive, history } = ports;
  const floor = (await readFloor(history, partition))?.position ?? 0;
  await archive.checkChain(await archive.files("activity", partition), 0, [floor]);
  const segments = await described(ports, partition);
  const cut = await lastCutIn(ports, segments);
  if (cut === undefined) return { events: 0, findings: new Findings() };
  return compareSpan(ports, { partition, floor: Math.min(floor, cut), cut }, segments);
}

async function lastCutIn({ archive, engine }: ComparePorts, segments: Segment[]): Promise<Position | undefined> {
  const paths = await archive.paths(withKinds(segments, ["cut"]).slice(-1));
  if (paths.length === 0) return undefined;
  const sql = `SELECT max(pos) + 1 AS cut FROM ${recordsIn(paths)} WHERE kind = 'cut'`;
  return (await engine.session((session) => session.all<{ cut: Position }>(sql)))[0]?.cut;
}

/** Halts unless each of their files is there, and matches its checksum. */
async function checkTables(ports: ComparePorts, partition: number): Promise<void> {
  const commits = tableCommits(ports.archive, partition);
  const commit = await commits.latest();
  try {
    await commits.settle(commit);
    if (commit.state) await ports.archive.requireSound(filesOfTables(commit.state));
  } catch (error) {
    if (!(await commits.isOvertaken(commit))) throw error;
  }
}
