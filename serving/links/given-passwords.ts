import { createHmac } from "node:crypto";
import { BadRequest } from "../../core/errors.ts";
import { MAX_PASSWORDS_PER_REQUEST } from "../../core/limits.ts";
import { hashPassword, SALT_BYTES } from "../../core/links/passwords.ts";
import { sharedQueue } from "../../core/queue.ts";
import { isFields } from "../../producers/events/parse-event.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { LINK_FIELDS, type LinkRules } from "./link-fields.ts";

const inQueue = sharedQueue({ running: 1, waiting: 100 }, "Too many passwords are being set. Try again shortly.");

interface GivenPasswords extends Pick<LinkRules, "hash"> {
  /** The request with each password's hash in its place. Nothing that is stored may be a quick function of a password. */
  said: unknown[];
}

const passwordIn = (input: unknown): string | undefined =>
  (isFields(input) && LINK_FIELDS.password.given.safeParse(input.password ?? null).data) || undefined;

/** Hashes those of a request. Salts come from its seed, so a retry gets the same hashes. */
export async function hashGivenPasswords(
  inputs: unknown[],
  seed: Buffer,
  workspace: WorkspaceId,
): Promise<GivenPasswords> {
  const given = inputs.map(passwordIn);
  const passwords = new Set(given.filter((password) => password !== undefined));
  if (passwords.size > MAX_PASSWORDS_PER_REQUEST) {
    throw new BadRequest("too-many-links", `A request sets at most ${MAX_PASSWORDS_PER_REQUEST} different passwords.`);
  }
  const hashes = new Map<string, string>();
  for (const password of passwords) {
    const salt = createHmac("sha256", seed).update(`salt ${hashes.size}`).digest().subarray(0, SALT_BYTES);
    hashes.set(password, await inQueue(workspace, () => hashPassword(password, salt)));
  }
  const hash = (password: string): string => hashes.get(password) as string;
  const said = given.map((password, at) =>
    password === undefined ? inputs[at] : { ...(inputs[at] as object), password: hash(password) },
  );
  return { hash, said };
}
