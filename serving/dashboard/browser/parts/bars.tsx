import type { ComponentChildren } from "preact";
import { percent, whole } from "../format.ts";

interface Props {
  bars: { id: string; label: ComponentChildren; count: number; href?: string }[];
  isRanked?: boolean;
  /** What each count is a share of. */
  total?: number | undefined;
}

export function Bars({ bars, isRanked, total }: Props) {
  if (bars.length === 0) return null;
  const largest = Math.max(1, ...bars.map(({ count }) => Math.abs(count)));
  return (
    <ol class={isRanked ? "bars ranked" : "bars"}>
      {bars.map(({ id, label, count, href }) => (
        <li key={id}>
          <span class="bar-label" style={{ "--share": `${(100 * Math.abs(count)) / largest}%` }}>
            <bdi>{href ? <a href={href}>{label}</a> : label}</bdi>
          </span>{" "}
          <span class="number">{whole(count)}</span>{" "}
          {total ? <span class="number muted share">{percent(Math.min(1, count / total))}</span> : null}
        </li>
      ))}
    </ol>
  );
}
