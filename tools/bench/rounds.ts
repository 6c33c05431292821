import type { Environment } from "../../app/settings/variables.ts";
import type { Shape } from "./traffic.ts";

/** One mode and one shape of traffic, and how much of it. */
export interface Bench {
  mode: string;
  shape: Shape;
  subjects: number;
  events: number;
  seconds: number;
  rate: number;
  rounds: number;
  agedDays: number;
  /** Only the headline ratios. */
  isQuick: boolean;
  /** Another empty one at each call. */
  installation(): Environment;
  /** A new partition searches all of Redis once, so the keys of earlier installations would slow it. */
  emptyRedis(): Promise<void>;
}

export interface Figures {
  perSecond: number;
  p50?: number;
  p99?: number;
  peakMb?: number;
  /** Its rate was set, so it is compared by its p99. */
  isSteady?: boolean;
}

type Figure = Exclude<keyof Figures, "isSteady">;

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

/**
 * Runs the round several times and prints each contender's medians. `pairs` names the peers of ours. A ratio is taken
 * within each round, so a machine that slows down between rounds does not move it.
 */
export async function inRounds(
  { mode, shape, rounds }: Pick<Bench, "mode" | "rounds"> & { shape: string },
  pairs: Record<string, string[]>,
  round: () => Promise<Record<string, Figures>>,
): Promise<void> {
  const results: Record<string, Figures>[] = [];
  while (results.length < rounds) results.push(await round());
  const all = (name: string, figure: Figure): number[] => results.flatMap((each) => each[name]?.[figure] ?? []);
  const whole = (value: number): string => Math.round(value).toLocaleString("en-US");

  for (const name of Object.keys(results[0] ?? {})) {
    const rates = all(name, "perSecond");
    const shown = (figure: Figure, text: (value: number) => string): string[] =>
      all(name, figure).length > 0 ? [text(median(all(name, figure)))] : [];
    const ratios = (pairs[name] ?? []).flatMap((peer) => {
      const figure = results[0]?.[name]?.isSteady ? "p99" : "perSecond";
      const ofRounds = all(peer, figure).map((theirs, at) => (all(name, figure)[at] as number) / theirs);
      return ofRounds.length > 0
        ? `${median(ofRounds).toFixed(2)}× ${figure === "p99" ? "the p99 of " : ""}${peer}`
        : [];
    });
    const columns = [
      `${mode.padEnd(9)} ${shape.padEnd(10)} ${name.padEnd(34)} ${whole(median(rates)).padStart(9)}/s`,
      `(${whole(Math.min(...rates))} to ${whole(Math.max(...rates))})`,
      ...shown("p50", (ms) => `p50 ${ms.toFixed(1)} ms`),
      ...shown("p99", (ms) => `p99 ${ms.toFixed(1)} ms`),
      ...shown("peakMb", (mb) => `${whole(mb)} MB`),
      ...ratios,
    ];
    console.log(columns.join("  "));
  }
}

export async function secondsOf(task: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await task();
  return (performance.now() - startedAt) / 1000;
}
