import { createHmac } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { errors, jwtVerify } from "jose";
import { MAX_VIEWER_TOKEN_MS } from "../../core/limits.ts";
import { DEFAULT_WORKSPACE, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { bearerOf } from "../access/bearer.ts";
import type { LinkPolicy } from "../links/link-policy.ts";

/** The name of both the query parameter and the cookie. */
const TOKEN_NAME = "th_token";
const CLOCK_TOLERANCE_S = 30;

const IN_QUERY = new RegExp(`(?:^|&)${TOKEN_NAME}=([^&]*)`);
const IN_COOKIE = new RegExp(`(?:^|; *)${TOKEN_NAME}=([^;]*)`);

/** The token is for this service alone, and must not reach a link's target. */
export function withoutToken(query: string): string {
  return query
    .split("&")
    .filter((pair) => !IN_QUERY.test(pair))
    .join("&");
}

/** A secret of the workspace's own, with which it cannot open another's links. `default` has the installation's. */
export function workspaceSecret({ viewerSecret }: LinkPolicy, workspace: WorkspaceId): string | undefined {
  if (!viewerSecret || workspace === DEFAULT_WORKSPACE) return undefined;
  return createHmac("sha256", viewerSecret).update(`workspace ${workspace}`).digest("hex");
}

export function viewerSecretOf(policy: LinkPolicy, workspace: WorkspaceId): Uint8Array | undefined {
  const own = workspaceSecret(policy, workspace);
  return own === undefined ? policy.viewerSecret : Buffer.from(own);
}

/** The user whom the host application vouches for, if the request has a valid and short-lived token. */
export async function viewerOf(
  request: IncomingMessage,
  query: string,
  secret: Uint8Array,
  now: number,
): Promise<string | undefined> {
  const token = IN_QUERY.exec(query)?.[1] ?? bearerOf(request) ?? IN_COOKIE.exec(request.headers.cookie ?? "")?.[1];
  if (token === undefined) return undefined;
  try {
    const { payload } = await jwtVerify(token, secret, {
      algorithms: ["HS256"],
      requiredClaims: ["sub", "exp"],
      currentDate: new Date(now),
      clockTolerance: CLOCK_TOLERANCE_S,
    });
    const leftMs = ((payload.exp as number) - CLOCK_TOLERANCE_S) * 1000 - now;
    return leftMs <= MAX_VIEWER_TOKEN_MS ? String(payload.sub) : undefined;
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}
