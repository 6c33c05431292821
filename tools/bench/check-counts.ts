import { type Installation, install } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { chunks } from "../../core/collections.ts";
import { MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import { readCounts } from "../../serving/counts/counts.ts";
import { withStores } from "./open.ts";
import type { Expected } from "./traffic.ts";

/** Throws unless every subject is served whole and exact. */
export async function checkCounts({ rows, directory }: Installation, expected: Expected): Promise<void> {
  for (const subjects of chunks([...expected.keys()], MAX_SUBJECTS_PER_READ)) {
    for (const { subject, reasons, counts } of await readCounts(rows, {
      subjects,
      metrics: directory.metricsOf("default"),
      today: "",
    })) {
      const { clicks, bots, likers } = expected.get(subject) ?? {};
      // Between the stages no processor runs, so after half a minute every answer is behind.
      const doubts = reasons.filter((reason) => reason !== "behind").join(" ") || "none";
      const served = String([doubts, counts.click?.total, counts.click?.bots, counts.like?.total]);
      const correct = String(["none", clicks, bots, likers?.size]);
      if (served !== correct) throw new Error(`${subject} has doubts, clicks, bots, likes ${served}, not ${correct}.`);
    }
  }
}

export function checkCountsOf(env: Environment, expected: Expected): Promise<void> {
  return withStores(env, async (foundation) => checkCounts(await install(foundation), expected));
}

/** For a peer, which counts every event of a subject alike. */
export function checkTotals(peer: string, totals: Iterable<[string, number]>, expected: Expected): void {
  const found = new Map(totals);
  for (const [subject, { clicks, bots }] of expected) {
    const total = found.get(subject);
    if (total !== clicks + bots) throw new Error(`${peer} has ${total} for ${subject}, not ${clicks + bots}.`);
  }
}
