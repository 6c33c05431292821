import { createHash, randomBytes } from "node:crypto";
import type { EntityBody, Scope } from "../../schemas/command.ts";
import { isoTime } from "../calendar.ts";
import { listEntities } from "../commands/catalog.ts";
import { newCommand, type Submit } from "../commands/submit-commands.ts";
import type { HistoryStore } from "../ports/history-store.ts";

const DEFAULT_SCOPES: Scope[] = ["events", "links", "read"];
const SECRET_BYTES = 24;

export interface ApiKey extends EntityBody<"api-key"> {
  hash: string;
  createdAt: number;
  revokedAt: number | null;
}

export type KeyRequest = { name: string } & { [F in keyof EntityBody<"api-key">]?: ApiKey[F] | undefined };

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

/** A user sees and changes only what they own, and an administrator everything. */
export function actsFor(key: ApiKey, owner: string): boolean {
  return key.user === owner || hasScope(key, "admin");
}

/** Oldest first, revoked ones included. */
export async function listApiKeys(history: HistoryStore): Promise<ApiKey[]> {
  const stored = await listEntities(history, "api-key");
  return stored
    .map(({ key, body, createdAt, deletedAt }) => ({ ...body, hash: key, createdAt, revokedAt: deletedAt }))
    .sort((a, b) => a.createdAt - b.createdAt);
}

/** Only the hash of `key` is stored, so this is the one chance to see it. */
export async function createApiKey(
  { submit, now }: Ports,
  request: KeyRequest,
  seed: Buffer = randomBytes(SECRET_BYTES),
) {
  const key = `th_${seed.toString("base64url", 0, SECRET_BYTES)}`;
  const { name, user = name, scopes = DEFAULT_SCOPES, requestsPerMinute = null, linksPerDay = null } = request;
  const body: EntityBody<"api-key"> = { name, user, scopes: [...new Set(scopes)], requestsPerMinute, linksPerDay };
  const hash = hashApiKey(key);
  await submit([newCommand({ time: now(), action: "create", entity: "api-key", key: hash, body })]);
  return { key, id: keyId(hash), ...body };
}

export function revokeApiKeys({ submit, now }: Ports, keys: ApiKey[]): Promise<void> {
  return submit(
    keys.map(({ hash }) => newCommand({ time: now(), action: "delete", entity: "api-key", key: hash, body: {} })),
  );
}

/** As the API and the command line show it. */
export function describeApiKey({ hash, createdAt, revokedAt, ...body }: ApiKey) {
  return { id: keyId(hash), ...body, createdAt: isoTime(createdAt), revokedAt: isoTime(revokedAt) };
}
