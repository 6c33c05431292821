import { Outage } from "../core/errors.ts";
import { type AuditPorts, audit } from "./audit.ts";
import { verifyFeeds } from "./audit-feeds.ts";
import { type CutPorts, makeCut } from "./cut.ts";
import { Findings } from "./findings.ts";
import { gatherFacts } from "./gather-facts.ts";

/** Compares what is served with the archive, both as of a fresh cut, so that traffic causes no false alarm. */
export async function verifyPartition(
  ports: CutPorts & AuditPorts,
  partition: number,
): Promise<{ events: number; findings: Findings }> {
  const { cut, floor } = await makeCut(ports, partition, { acceptNewLog: false });
  const span = { partition, floor: floor?.position ?? 0, cut, full: true };
  return ports.workspace.session(async (session) => {
    const facts = await gatherFacts(session, ports.archive, ports.calendar, span);
    const findings = new Findings();
    for await (const page of audit(ports, session, span, facts)) await findings.add(page);
    await verifyFeeds(ports, session, span, findings);
    if (findings.liveCompared) return { events: facts.events, findings };
    throw new Outage("live-behind", `Live counting is behind in partition ${partition}, so it cannot be verified yet.`);
  });
}
