import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Counts } from "../../../../producers/client/client.ts";
import { PartialReasons } from "../parts/partial.tsx";
import { Failure, Loading } from "../parts/states.tsx";
import { oneOf, type Query } from "../state/route.ts";
import { useThrottled } from "../state/use-throttled.ts";
import { Explain } from "./explain.tsx";
import { LINK_LEAD, LinkSummary } from "./link-summary.tsx";
import { Members } from "./members.tsx";
import { hasEvents, Totals } from "./totals.tsx";
import { useLiveCounts } from "./use-live-counts.ts";

/** The totals are streamed. The members are read again when they move, but no more often than this. */
const REFRESH_MS = 5000;

interface Props {
  query: Query;
  /** The overview's own parts, for the metric that is chosen here. */
  children(metric: string): ComponentChildren;
}

/** What only a single subject has, around the overview of it. */
export function AboutSubject({ subject, ...props }: Props & { subject: string }) {
  const { counts, error } = useLiveCounts(subject);
  return (
    <>
      {subject.startsWith(LINK_LEAD) && <LinkSummary linkKey={subject.slice(LINK_LEAD.length)} />}
      {error && <Failure error={error} isStale={counts !== undefined} />}
      {counts ? <Figures answer={counts} {...props} /> : !error && <Loading />}
    </>
  );
}

function Figures({ answer, query, children }: Props & { answer: Counts }) {
  const { subject, counts, reasons } = answer;
  const [firstWithEvents] = useState(() => Object.entries(counts).find(([, each]) => hasEvents(each))?.[0]);
  const metric = oneOf(counts, query.metric) ?? firstWithEvents ?? "click";
  const toggle = counts[metric]?.bots === undefined ? metric : "like";
  const revision = useThrottled(JSON.stringify([counts, reasons]), REFRESH_MS);
  return (
    <>
      <PartialReasons of={answer} />
      <p class="muted small">Totals of all time, whatever the range and the other filters</p>
      <Totals answer={answer} chosen={metric} />
      {children(metric)}
      <Members subject={subject} metric={toggle} revision={revision} />
      <Explain subject={subject} />
    </>
  );
}
