import { eventFinder } from "../../batch/audit/find-events.ts";
import { changesWhatEdgesKeep } from "../../core/commands/command-progress.ts";
import { waitingSubmit } from "../../core/commands/submit-commands.ts";
import { HomeLine } from "../../core/sites/home-line.ts";
import { isHome } from "../../core/sites/sites.ts";
import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { Limiter } from "../../serving/access/allowances.ts";
import { queuedAuditor } from "../../serving/audit/queued-auditor.ts";
import { CountStreams } from "../../serving/counts/count-streams.ts";
import { readCounts } from "../../serving/counts/counts.ts";
import { Admissions } from "../../serving/edge/admissions.ts";
import { proxyWatcher } from "../../serving/edge/origin.ts";
import { PasswordGate } from "../../serving/edge/password-gate.ts";
import { VisitorSalts } from "../../serving/edge/visitor-salts.ts";
import { feedQueue } from "../../serving/feeds/feed-read.ts";
import type { ApiPorts } from "../../serving/http/api-ports.ts";
import { withDomains } from "../../serving/links/link-policy.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { Audits } from "../batch/audits.ts";
import type { Installation } from "../installation.ts";
import type { EdgeSettings } from "../settings/edge-settings.ts";
import { analysisIn } from "./analytics-duty.ts";
import type { CrewView } from "./crew.ts";

/** All that a request can reach. */
export function wireApi(
  installation: Installation,
  { policy, origin, allowances }: EdgeSettings,
  { pipeline, gauges, clicks, crew }: Pick<ApiPorts, "pipeline" | "gauges" | "clicks"> & { crew: CrewView },
): ApiPorts {
  const { live, history, cache, rows, linkCache, feedCache, shared, log, codec } = installation;
  const { calendar, directory, site, partitions, producer, settings, logger, now } = installation;
  const reads = { live, history, cache, partitions, now };
  const line = isHome(installation) ? undefined : new HomeLine(installation, !installation.finishStart);
  const unguarded = waitingSubmit({ log, codec, history, verdicts: installation.verdicts });
  const submit = line?.guard(unguarded) ?? unguarded;
  const links = new LinkResolver({ history, linkCache, log, codec, now }, directory.checkpoint);
  const limiter = new Limiter({ shared, allowances, directory, now });
  const salts = new VisitorSalts({ shared, calendar, now });
  return {
    ...reads,
    rows,
    calendar,
    directory,
    site,
    line,
    producer,
    clicks,
    shared,
    logger,
    gauges,
    pipeline,
    origin,
    watchForProxy: proxyWatcher(origin, logger),
    log,
    mayCall: installation.mayCall,
    // A copy, since the server fills in `publicUrl` once it listens.
    policy: withDomains(policy, directory),
    async submit(commands) {
      await submit(commands);
      if (commands.some(changesWhatEdgesKeep)) await crew.refreshEdges();
    },
    links,
    limiter,
    salts,
    admissions: new Admissions({ submit, links, now }),
    passwords: new PasswordGate({ limiter, salts, now }),
    streams: new CountStreams((subjects) =>
      readCounts(rows, {
        subjects,
        metrics: directory.metricsOf(workspaceOf(subjects[0] ?? "")),
        today: calendar.dayOf(now()),
      }),
    ),
    feedCache,
    feedSettings: settings.feeds,
    feedFetches: feedQueue(),
    auditor: queuedAuditor(new Audits(installation)),
    analyse: async (question) => analysisIn(await crew.analyse(question)),
    findEvents: eventFinder(installation),
  };
}
