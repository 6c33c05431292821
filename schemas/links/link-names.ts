import {
  afterLead,
  bareName,
  DEFAULT_WORKSPACE,
  storedName,
  type WorkspaceId,
  withLead,
  workspaceOf,
} from "../access/workspace-names.ts";
import { LINK_LEAD } from "../text.ts";
import { onDomain, withoutDomain } from "./hosts.ts";

/**
 * Commands, rows and caches know a link by one name. On the installation's own domain, which all workspaces share, that is
 * its key. On a workspace's domain it is `KEY@HOST` with the workspace's prefix, so a host that changes hands starts empty.
 */

/** Where a link is, and whose. */
export interface LinkPlace {
  workspace: WorkspaceId;
  /** Undefined for the installation's own. */
  domain?: string | undefined;
}

/** A link as it is stored. `key` is its name, and `owner` has its workspace's prefix. */
interface Named {
  key: string;
  owner: string;
  domain?: string | undefined;
}

export const linkName = ({ workspace, domain }: LinkPlace, key: string): string =>
  domain === undefined ? key : storedName(workspace, onDomain(key, domain));

/** What its short URL ends in. */
export const keyOfLink = ({ key, domain }: Named): string =>
  domain === undefined ? key : withoutDomain(bareName(key));

export const workspaceOfLink = ({ owner }: Pick<Named, "owner">): WorkspaceId => workspaceOf(owner);

export const isAt = (link: Named, { workspace, domain }: LinkPlace): boolean =>
  workspaceOfLink(link) === workspace && link.domain === domain;

export const linkSubject = (key: string): string => withLead(LINK_LEAD, key);

/** A link's counts lie in its workspace, wherever it is served. */
export const subjectOfLink = (link: Named): string => storedName(workspaceOfLink(link), LINK_LEAD + bareName(link.key));

/** The name of the link that a subject may stand for. A link of that name in another workspace is not it. */
export function linkNameOf(subject: string): string | undefined {
  const name = afterLead(LINK_LEAD, subject);
  return name === undefined || namesDomain(name) ? name : bareName(name);
}

const namesDomain = (name: string): boolean => withoutDomain(name) !== name;

/** Whether the subject of this key, on the shared domain, would be taken for that of a link on another. */
export const isMistakable = ({ workspace, domain }: LinkPlace, key: string): boolean =>
  domain === undefined && workspace !== DEFAULT_WORKSPACE && namesDomain(key);
