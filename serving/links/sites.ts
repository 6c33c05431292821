import type { Directory } from "../../core/access/directory.ts";
import { BadRequest } from "../../core/errors.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { normalHost } from "../../schemas/links/hosts.ts";
import type { LinkPlace } from "../../schemas/links/link-names.ts";
import { quoted } from "../../schemas/text.ts";
import { type LinkPolicy, ownHost } from "./link-policy.ts";

/** A place where a workspace can make links, with its rules for keys. */
export interface Site extends LinkPlace {
  ignoreCase: boolean;
  maxAliasLength: number;
}

export interface SitePorts {
  policy: LinkPolicy;
  directory: Pick<Directory, "domain">;
}

/** By a host as somebody wrote it, or none for the installation's own. Undefined if the workspace has no such domain. */
export function findSite({ policy, directory }: SitePorts, workspace: WorkspaceId, given?: string): Site | undefined {
  const host = given === undefined ? undefined : normalHost(given);
  const domain = host === undefined ? undefined : directory.domain(host);
  if (domain?.workspace === workspace) {
    return { workspace, domain: domain.host, ignoreCase: domain.ignoreCase, maxAliasLength: domain.maxAliasLength };
  }
  const isOwn = given === undefined || (host !== undefined && host === ownHost(policy));
  return isOwn ? { workspace, ignoreCase: false, maxAliasLength: policy.maxAliasLength } : undefined;
}

export const unknownDomain = (given: string): BadRequest =>
  new BadRequest("unknown-domain", `${quoted(given)} is not a domain of this workspace.`);
