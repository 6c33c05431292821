import { randomUUID } from "node:crypto";
import type { ApiKey } from "../core/access/api-keys.ts";
import type { WorkspaceId } from "../schemas/access/workspace-names.ts";
import { Limiter } from "../serving/access/allowances.ts";
import { withDomains } from "../serving/links/link-policy.ts";
import type { LinkPorts } from "../serving/links/link-ports.ts";
import { LinkResolver } from "../serving/links/link-resolver.ts";
import type { Installation } from "./installation.ts";
import { readEdgeSettings } from "./settings/edge-settings.ts";
import type { Variables } from "./settings/variables.ts";

/** Where `serve` listens unless it is told otherwise. */
const USUAL_URL = "http://127.0.0.1:8080";

/** For changing links with no server, under the same rules as one. */
export async function openLinkPorts(installation: Installation, env: Variables): Promise<LinkPorts> {
  const { policy, allowances } = await readEdgeSettings(env);
  const links = new LinkResolver(installation);
  await links.refresh();
  return {
    ...installation,
    links,
    limiter: new Limiter({ ...installation, allowances }),
    policy: withDomains({ ...policy, publicUrl: policy.publicUrl || USUAL_URL }, installation.directory),
  };
}

/** Whoever can open the stores is the operator, and has no quota. */
export function operatorAs(workspace: WorkspaceId, user: string): ApiKey {
  const unlimited = { requestsPerMinute: null, linksPerDay: null };
  const own = { hash: randomUUID(), createdAt: 0, revokedAt: null, isOperator: true };
  return { name: "command line", user, workspace, scopes: ["admin"], ...unlimited, ...own };
}
