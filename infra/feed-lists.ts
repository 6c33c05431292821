import { randomBytes } from "node:crypto";
import { HOUR_MS, MAX_FOLLOWING } from "../core/limits.ts";
import type { FeedChanges, FeedSettings } from "../core/ports/feed-cache.ts";

/** What the two feed caches have in common. */

/** The figures that a store compares with its own counts, within the step that acts on them. */
export const fanOutLimits = ({ mode, threshold }: FeedSettings) => ({
  /** An author with more subscribed readers is merged at read time. */
  pushLimit: { pull: 0, hybrid: threshold, push: Number.MAX_SAFE_INTEGER }[mode],
  /** Beyond these waiting deliveries, authors are merged whatever the mode. */
  maxDeliveries: 100_000,
  maxFollowing: MAX_FOLLOWING,
});
export type FanOutLimits = ReturnType<typeof fanOutLimits>;

/** Where nothing is pushed, a post with an audience is merged like any other. */
export function listedFor({ mode }: FeedSettings, { listed }: FeedChanges): FeedChanges["listed"] {
  return mode === "pull" ? listed.map(({ author, places }) => ({ author, places })) : listed;
}

const PROCESS = randomBytes(6).toString("base64url");
let versions = 0;

/** Made outside the store, so that not even a rollback can give one out twice. */
export const newVersion = (): string => `${PROCESS}${(versions++).toString(36)}`;

/** A use is noted as the end of its hour, so that most reads change nothing. */
export const useTime = (now: number): number => Math.ceil(now / HOUR_MS) * HOUR_MS;
