import type { Directory } from "../../core/access/directory.ts";
import { parseUrl } from "../../core/parse-url.ts";
import { normalHost } from "../../schemas/links/hosts.ts";
import type { Link } from "../../schemas/links/link.ts";
import { keyOfLink } from "../../schemas/links/link-names.ts";
import type { Blocklist } from "./blocklist.ts";

/** What the operator has decided about links. */
export interface LinkPolicy {
  /** The base of short URLs, with no slash at its end. */
  publicUrl: string;
  blocklist: Blocklist;
  blocklistFile: string | undefined;
  /** Those that a target may have. */
  schemes: string[];
  /** For a link that names no expiry. Null for never. */
  defaultLifeMs: number | null;
  /** How long after a link has ended its alias can be claimed again. Undefined for never. */
  reuseAfterMs: number | undefined;
  /** With which the host application signs viewers' tokens. Without it no link can be made private. */
  viewerSecret: Uint8Array | undefined;
  /** Where unknown keys are sent. */
  homeUrl: string | undefined;
  /** On the installation's own domain. */
  maxAliasLength: number;
  /** Whether a workspace has this host. */
  isDomain(host: string): boolean;
}

/** The policy of the settings, with the domains that there are at any moment. */
export const withDomains = (policy: LinkPolicy, directory: Pick<Directory, "domain">): LinkPolicy => ({
  ...policy,
  isDomain: (host) => directory.domain(host) !== undefined,
});

export const ownHost = ({ publicUrl }: LinkPolicy): string | undefined => normalHost(parseUrl(publicUrl)?.host ?? "");

export function shortUrl({ publicUrl }: LinkPolicy, link: Link): string {
  const path = keyOfLink(link).split("/").map(encodeURIComponent).join("/");
  return `${link.domain === undefined ? publicUrl : `https://${link.domain}`}/${path}`;
}
