import { createHash, randomBytes } from "node:crypto";
import {
  bareName,
  DEFAULT_WORKSPACE,
  nameOfWorkspace,
  storedName,
  type WorkspaceId,
  workspaceOf,
} from "../../schemas/access/workspace-names.ts";
import type { EntityBody, Scope } from "../../schemas/command.ts";
import { isoTime } from "../calendar.ts";
import type { Stored } from "../commands/catalog.ts";
import { newCommand, type Submit } from "../commands/submit-commands.ts";

const DEFAULT_SCOPES: Scope[] = ["events", "links", "read"];
const SECRET_BYTES = 24;

type KeyBody = Omit<EntityBody<"api-key">, "isConfined">;

export interface ApiKey extends KeyBody {
  hash: string;
  /** In a request of the operator's, the one that the request names. */
  workspace: WorkspaceId;
  /** An administrator of the whole installation. */
  isOperator: boolean;
  createdAt: number;
  revokedAt: number | null;
}

export type KeyRequest = { [F in keyof KeyBody]?: KeyBody[F] | undefined } & {
  name: string;
  /** With none the key is in `default`, and the scope admin makes it the operator's. */
  workspace?: WorkspaceId | undefined;
};

interface Ports {
  submit: Submit;
  now: () => number;
}

/** Keys are long and random, so a fast hash is enough. */
export function hashApiKey(secret: string): string {
  return createHash("sha256").update(secret).digest("base64url");
}

/** Names a key in public. Hex, so that it is never taken for a command's option. */
export function keyId(hash: string): string {
  return Buffer.from(hash, "base64url").toString("hex", 0, 8);
}

export function hasScope({ scopes }: ApiKey, scope: Scope): boolean {
  return scopes.includes(scope) || scopes.includes("admin");
}

/** The user whose links alone the key may see. Undefined for an administrator. */
export const confinedUser = (key: ApiKey): string | undefined => (hasScope(key, "admin") ? undefined : key.user);

/** A user sees and changes only what they own, and an administrator all of their workspace. `owner` is a stored name. */
export function actsFor(key: ApiKey, owner: string): boolean {
  return workspaceOf(owner) === key.workspace && (key.user === bareName(owner) || hasScope(key, "admin"));
}

export function apiKeyOf({ key, body: { isConfined, ...body }, createdAt, deletedAt }: Stored<"api-key">): ApiKey {
  const workspace = workspaceOf(key);
  const isOperator = workspace === DEFAULT_WORKSPACE && body.scopes.includes("admin") && !isConfined;
  return { ...body, hash: bareName(key), workspace, isOperator, createdAt, revokedAt: deletedAt };
}

/** Only the hash of `key` is stored, so this is the one chance to see it. */
export async function createApiKey(
  { submit, now }: Ports,
  request: KeyRequest,
  seed: Buffer = randomBytes(SECRET_BYTES),
) {
  const key = `th_${seed.toString("base64url", 0, SECRET_BYTES)}`;
  const { name, user = name, scopes = DEFAULT_SCOPES, requestsPerMinute = null, linksPerDay = null } = request;
  const { workspace = DEFAULT_WORKSPACE } = request;
  const body: KeyBody = { name, user, scopes: [...new Set(scopes)], requestsPerMinute, linksPerDay };
  const isAdmin = scopes.includes("admin");
  const stored = { ...body, ...(isAdmin && request.workspace === DEFAULT_WORKSPACE && { isConfined: true }) };
  const hash = hashApiKey(key);
  await submit([
    newCommand({ time: now(), action: "create", entity: "api-key", key: storedName(workspace, hash), body: stored }),
  ]);
  const operator = isAdmin && request.workspace === undefined;
  return { key, id: keyId(hash), ...body, workspace: nameOfWorkspace(workspace), operator };
}

export function revokeApiKeys({ submit, now }: Ports, keys: ApiKey[]): Promise<void> {
  return submit(
    keys.map(({ workspace, hash }) =>
      newCommand({ time: now(), action: "delete", entity: "api-key", key: storedName(workspace, hash), body: {} }),
    ),
  );
}

/** As the API and the command line show it. */
export function describeApiKey({ hash, workspace, isOperator, createdAt, revokedAt, ...body }: ApiKey) {
  const reach = { workspace: nameOfWorkspace(workspace), operator: isOperator };
  return { id: keyId(hash), ...body, ...reach, createdAt: isoTime(createdAt), revokedAt: isoTime(revokedAt) };
}
