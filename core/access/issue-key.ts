import { DEFAULT_WORKSPACE } from "../../schemas/access/workspace-names.ts";
import { BadRequest } from "../errors.ts";
import { MAX_KEYS_PER_WORKSPACE } from "../limits.ts";
import { createApiKey, type KeyRequest, keyId } from "./api-keys.ts";
import type { CatalogPorts } from "./workspaces.ts";

const SHARING =
  "This workspace has other users. Links are each user's own, but all share its other subjects, events, likes, posts " +
  "and follows, and can read and change those. To keep customers apart, give each a workspace.";

/** Makes a key for somebody who asks for one. If it brings another user into its workspace, `notice` says what that means. */
export async function issueApiKey(ports: CatalogPorts, request: KeyRequest & { isLimited?: boolean }, seed?: Buffer) {
  const { workspace = DEFAULT_WORKSPACE } = request;
  await ports.directory.refresh();
  const before = ports.directory.keysOf(workspace);
  // The operator may go on, or a workspace that has used its keys up could never replace one.
  if (request.isLimited && before.length >= MAX_KEYS_PER_WORKSPACE) {
    const message = `A workspace makes at most ${MAX_KEYS_PER_WORKSPACE} keys, revoked ones included. The operator can make more.`;
    throw new BadRequest("too-many-keys", message);
  }
  const made = await createApiKey(ports, request, seed);
  const others = before.filter(({ hash, revokedAt }) => revokedAt === null && keyId(hash) !== made.id);
  const users = others.filter(({ isOperator }) => !isOperator).map(({ user }) => user);
  const isShared = !made.operator && users.length > 0 && !users.includes(made.user);
  return { ...made, notice: isShared ? SHARING : undefined };
}
