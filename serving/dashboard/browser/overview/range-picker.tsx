import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Choice } from "../parts/choice.tsx";
import { amendQuery } from "../state/route.ts";
import { isDay, RANGES, type Range, type RangeName } from "./ranges.ts";

const INTERVALS = { hour: "By hour", day: "By day" };
const ENDS = { first: "First day", last: "Last day" };

export function RangePicker({ range, children }: { range: Range; children: ComponentChildren }) {
  function choose(name: RangeName): void {
    const [first, last] = name === "custom" ? [range.first, range.last] : [];
    amendQuery({ range: name, first, last, interval: undefined });
  }

  return (
    <div class="toolbar">
      <Choice label="Range" options={RANGES} value={range.name} onChoose={choose} />
      {range.name === "custom" &&
        (["first", "last"] as const).map((end) => (
          <DayInput key={end} label={ENDS[end]} initial={range[end]} onDay={(day) => amendQuery({ [end]: day })} />
        ))}
      {range.allowsHours && (
        <Choice
          label="Interval"
          options={INTERVALS}
          value={range.interval}
          onChoose={(interval) => amendQuery({ interval })}
        />
      )}
      {children}
    </div>
  );
}

/** It keeps its own text, so that a refresh of the page does not disturb a date that is half typed. */
function DayInput({ label, initial, onDay }: { label: string; initial: string; onDay(day: string): void }) {
  const [defaultValue] = useState(initial);
  return (
    <input
      type="date"
      aria-label={label}
      defaultValue={defaultValue}
      onInput={({ currentTarget: { value } }) => isDay(value) && onDay(value)}
    />
  );
}
