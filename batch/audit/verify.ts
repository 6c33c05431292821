import { readFloor } from "../../core/counts/floor.ts";
import { Outage } from "../../core/errors.ts";
import type { Segment } from "../../schemas/commits.ts";
import type { Position } from "../../schemas/log/position.ts";
import { catalogued, described } from "../archive/catalog.ts";
import { rereading } from "../archive/derived-files.ts";
import { withKinds } from "../archive/sources.ts";
import { Findings } from "../publish/findings.ts";
import { type CutPorts, makeCut } from "../reconcile/cut.ts";
import { recordsIn } from "../sql/sql-text.ts";
import { checkTables } from "./check-tables.ts";
import { type Compared, type ComparePorts, compareSpan } from "./compare-span.ts";

/** Compares what is served with the archive, both as of a fresh cut, so that traffic causes no false alarm. */
export async function verifyPartition(ports: CutPorts & ComparePorts, partition: number): Promise<Compared> {
  const { archive } = ports;
  const { cut, floor: { position: floor = 0 } = {} } = await makeCut(ports, partition, { acceptNewLog: false });
  await archive.checkChain(await archive.files("activity", partition), 0, [floor, cut]);
  const compared = await rereading(async () =>
    compareSpan(ports, { partition, floor, cut }, await catalogued(ports, partition)),
  );
  await compared.findings.add({ differences: await checkTables(ports, partition) });
  if (compared.findings.liveCompared) return compared;
  throw new Outage("live-behind", `Live counting is behind in partition ${partition}, so it cannot be verified yet.`);
}

/** The same as of the archive's last cut, with no write to any store. A replay leaves what came after that to live. */
export async function previewReplay(ports: ComparePorts, partition: number): Promise<Compared> {
  const { archive, history, live } = ports;
  const floor = (await readFloor(history, partition))?.position ?? 0;
  await archive.checkChain(await archive.files("activity", partition), 0, [floor]);
  const segments = await described(ports, partition);
  const cut = await lastCutIn(ports, segments);
  if (cut === undefined) return { events: 0, findings: new Findings() };
  // Where live does not have all from the floor up to the cut, history alone is what is served.
  const { state } = (await live.read(partition, {})) ?? {};
  const isLiveWhole = state !== undefined && state.floor <= floor && state.checkpoint >= cut;
  return compareSpan(ports, { partition, floor: isLiveWhole ? Math.min(floor, cut) : cut, cut }, segments);
}

async function lastCutIn({ archive, engine }: ComparePorts, segments: Segment[]): Promise<Position | undefined> {
  const paths = await archive.paths(withKinds(segments, ["cut"]).slice(-1));
  if (paths.length === 0) return undefined;
  const sql = `SELECT max(pos) + 1 AS cut FROM ${recordsIn(paths)} WHERE kind = 'cut'`;
  return (await engine.session((session) => session.all<{ cut: Position }>(sql)))[0]?.cut;
}
