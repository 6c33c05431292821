import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Series } from "../../../../producers/client/client.ts";
import { capitalized, whole } from "../format.ts";
import { Table } from "../parts/table.tsx";
import { type BarPlot, barPlot } from "./bar-plot.ts";
import { POINT_LABELS, tickLabel, zoneOf } from "./point-labels.ts";

interface Props {
  items: Series["items"];
  interval: "hour" | "day";
  /** What is counted, for so many or else in the plural. */
  unitOf(count?: number): string;
}

/** A canvas says nothing to a keyboard or a screen reader, so the same points are also a table. */
export function SeriesChart({ items, interval, unitOf }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<BarPlot>(null);
  const latest = useRef(items);
  latest.current = items;
  const [pointed, setPointed] = useState<number>();
  const [showsTable, setShowsTable] = useState(false);

  useLayoutEffect(() => {
    if (!holder.current) return;
    const tickOf = (index: number): string => {
      const item = latest.current[index];
      return item ? tickLabel(item.start) : "";
    };
    const made = barPlot(holder.current, { interval, tickOf, onPoint: setPointed });
    plot.current = made;
    return made.destroy;
  }, [interval]);
  useLayoutEffect(() => plot.current?.show(items.map(({ count }) => count)), [items, interval]);

  const labelOf = POINT_LABELS[interval];
  const point = pointed === undefined ? undefined : items[pointed];
  return (
    <>
      <p class="muted small pointed">
        {point
          ? `${labelOf(point.start)}: ${whole(point.count)} ${unitOf(point.count)}`
          : `Times are ${zoneOf(items.at(-1)?.start ?? "")}`}
      </p>
      <div ref={holder} class="plot" role="img" aria-label={`Bar chart of ${unitOf()} by ${interval}`} />
      <details onToggle={(event) => setShowsTable(event.currentTarget.open)}>
        <summary>Show as a table</summary>
        {showsTable && (
          <Table
            label="Series"
            columns={[capitalized(interval), capitalized(unitOf())]}
            rows={items.map(({ start, count }) => [labelOf(start), whole(count)])}
          />
        )}
      </details>
    </>
  );
}
