import { Outage } from "../../core/errors.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { type AuditPorts, audit } from "../publish/audit.ts";
import { verifyFeeds } from "../publish/audit-feeds.ts";
import { Findings } from "../publish/findings.ts";
import { type CutPorts, makeCut } from "../reconcile/cut.ts";
import { gatherFacts } from "../reconcile/gather-facts.ts";
import type { Span } from "../reconcile/survey.ts";

interface Compared {
  events: number;
  findings: Findings;
}

/** Compares what is served with the archive, both as of a fresh cut, so that traffic causes no false alarm. */
export async function verifyPartition(ports: CutPorts & AuditPorts, partition: number): Promise<Compared> {
  const { cut, floor } = await makeCut(ports, partition, { acceptNewLog: false });
  const compared = await compareSpan(ports, { partition, floor: floor?.position ?? 0, cut, full: true });
  if (compared.findings.liveCompared) return compared;
  throw new Outage("live-behind", `Live counting is behind in partition ${partition}, so it cannot be verified yet.`);
}

export function compareSpan(ports: WholeLogPorts & AuditPorts, span: Span): Promise<Compared> {
  return ports.engine.session(async (session) => {
    const facts = await gatherFacts(session, ports.archive, ports.calendar, span);
    const findings = new Findings();
    for await (const page of audit(ports, session, span, facts)) await findings.add(page);
    await verifyFeeds(ports, session, span, findings);
    return { events: facts.events, findings };
  });
}
