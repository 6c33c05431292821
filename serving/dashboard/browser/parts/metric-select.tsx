import { useApi } from "../api/api.ts";
import { amendQuery } from "../state/route.ts";
import { useLoad } from "../state/use-load.ts";

/** Chooses the metric of the page. */
export function MetricSelect({ metric, ...names }: { metric: string; id?: string; "aria-label"?: string }) {
  const api = useApi();
  const metrics = useLoad((signal) => api.metricNames(signal), []).value ?? [];
  return (
    <select {...names} value={metric} onChange={(event) => amendQuery({ metric: event.currentTarget.value })}>
      {[...new Set([...metrics, metric])].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
