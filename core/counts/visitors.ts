import { type Cells, parseRankCell, rankCell } from "../../schemas/counts/rows.ts";

/**
 * Unique visitors by HyperLogLog. A row counts the events of each register and rank, where the usual sketch keeps only
 * the greatest rank. So it adds up like any other row, and is reconciled and reset like one.
 */

/** The standard error is 1.04 / √1024, about 3%. */
export const REGISTERS = 1024;
/** A hash gives its first digits to the register, and its last 32 bits to the rank. */
export const VISITOR_PATTERN = /^[0-9a-f]{16}$/;

export function visitorCell(metric: string, visitor: string): string | undefined {
  if (!VISITOR_PATTERN.test(visitor)) return undefined;
  const register = Number.parseInt(visitor.slice(0, 3), 16) % REGISTERS;
  return rankCell(metric, register, Math.clz32(Number.parseInt(visitor.slice(8), 16)) + 1);
}

export function estimateVisitors(cells: Cells, metric: string): number {
  const ranks = new Uint8Array(REGISTERS);
  for (const [cell, count] of cells) {
    const { register, rank, metric: own } = parseRankCell(cell);
    if (own === metric && count > 0) ranks[register] = Math.max(ranks[register] as number, rank);
  }
  const empty = ranks.filter((rank) => rank === 0).length;
  const bias = 0.7213 / (1 + 1.079 / REGISTERS);
  const estimate = (bias * REGISTERS ** 2) / ranks.reduce((total, rank) => total + 2 ** -rank, 0);
  // For few visitors, the share of empty registers says more.
  return Math.round(estimate <= 2.5 * REGISTERS && empty > 0 ? REGISTERS * Math.log(REGISTERS / empty) : estimate);
}
