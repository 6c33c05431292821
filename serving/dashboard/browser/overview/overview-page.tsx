import type { ComponentChildren } from "preact";
import { useApi } from "../api/api.ts";
import { MetricSelect } from "../parts/metric-select.tsx";
import { Page } from "../parts/page.tsx";
import { Loaded } from "../parts/states.tsx";
import type { Route } from "../state/route.ts";
import { useLoad } from "../state/use-load.ts";
import { AboutSubject } from "../subject/about-subject.tsx";
import { Activity } from "./activity.tsx";
import { FilterBar } from "./filter-bar.tsx";
import { rangeOf } from "./ranges.ts";
import { subjectOf } from "./view.ts";

const ASK_DAY_MS = 60_000;

/** The workspace's events, through any filters. Filtered to one subject it is that subject's page. */
export function OverviewPage({ route }: { route: Route }) {
  const api = useApi();
  const subject = subjectOf(route);
  const { metric = "click" } = route.query;
  const today = useLoad((signal) => api.today(signal), [], { everyMs: ASK_DAY_MS });
  const activityOf = (metric: string): ComponentChildren => (
    <Loaded load={today}>{(day) => <Activity view={{ route, metric, range: rangeOf(route.query, day) }} />}</Loaded>
  );
  return (
    <Page
      title={subject ?? "Overview"}
      aside={subject ? undefined : <MetricSelect aria-label="Metric" metric={metric} />}
    >
      <FilterBar route={route} />
      {subject ? (
        <AboutSubject key={subject} subject={subject} query={route.query}>
          {activityOf}
        </AboutSubject>
      ) : (
        activityOf(metric)
      )}
    </Page>
  );
}
