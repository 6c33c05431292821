import type { Blocklist } from "./blocklist.ts";

/** What the operator has decided about links. */
export interface LinkPolicy {
  /** The base of short URLs, with no slash at its end. */
  publicUrl: string;
  blocklist: Blocklist;
  /** For a link that names no expiry. Null for never. */
  defaultLifeMs: number | null;
  /** How long after a link has ended its alias can be claimed again. Undefined for never. */
  reuseAfterMs: number | undefined;
  /** With which the host application signs viewers' tokens. Without it no link can be made private. */
  viewerSecret: Uint8Array | undefined;
  /** Where unknown keys are sent. */
  homeUrl: string | undefined;
}

export function shortUrl({ publicUrl }: LinkPolicy, key: string): string {
  return `${publicUrl}/${key.split("/").map(encodeURIComponent).join("/")}`;
}
