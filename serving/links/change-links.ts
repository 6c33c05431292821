import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import { BadRequest, orRefusal, unlessRefused } from "../../core/errors.ts";
import { deleteLinkCommand, updateLinkCommand } from "../../core/links/link-commands.ts";
import { isDeletable } from "../../core/links/link-rules.ts";
import { inTurns } from "../../core/waiting.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import type { Command } from "../../schemas/command.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { identifierProblem } from "../../schemas/text.ts";
import { commandId } from "./claim.ts";
import { hashGivenPasswords } from "./given-passwords.ts";
import { invalidField, type LinkRules } from "./link-fields.ts";
import type { LinkPorts } from "./link-ports.ts";
import { active, type LinkAddress, ownLinks } from "./own-link.ts";
import { checkTimes, fieldsOf, parseLinkChanges } from "./parse-link.ts";

/** Edits and deletions. Each link of a request has an outcome of its own, and a bad one is refused alone. */

export interface Edit extends LinkAddress {
  input: unknown;
}

export async function updateLinks(
  ports: LinkPorts,
  { apiKey, seed }: { apiKey: ApiKey; seed: Buffer },
  edits: Edit[],
): Promise<(WholeLink | BadRequest)[]> {
  const inputs = edits.map(({ input }) => input);
  const { hash } = await hashGivenPasswords(inputs, seed, apiKey.workspace);
  const before = await ownLinks(ports, apiKey, edits);
  const time = ports.now();
  const plans = await inTurns(inputs, (input, at) =>
    orRefusal((): Command | WholeLink => {
      const editAsOf = (now: number) => parseEdit(input, apiKey, { policy: ports.policy, now, hash });
      // A retry is known before its expiry is checked, which may have passed since.
      const asked = editAsOf(0);
      const id = commandId(seed, "edit", { ...asked.changes, owner: asked.owner });
      const held = unlessRefused(before[at]);
      if ("lastEdits" in held && held.lastEdits.includes(id)) return held;
      const edit = editAsOf(time);
      const { key, claim, settings } = active(held, time);
      if ("startsAt" in edit.changes || "expiresAt" in edit.changes) checkTimes({ ...settings, ...edit.changes });
      return updateLinkCommand({ id, time, key }, { claim, ...edit });
    }),
  );
  const commands = plans.filter(isCommand);
  await change(ports, commands);
  const after = commands.length > 0 ? await ownLinks(ports, apiKey, edits) : [];
  return plans.map((plan, at) => (isCommand(plan) ? orRefusal(() => active(after[at], ports.now())) : plan));
}

const isCommand = (plan: object): plan is Command => "action" in plan;

function parseEdit(input: unknown, apiKey: ApiKey, rules: LinkRules) {
  const { owner, ...fields } = fieldsOf(input);
  const changes = parseLinkChanges(fields, rules);
  if (owner === undefined) return { changes, owner };
  const problem = identifierProblem(owner);
  if (problem) throw invalidField("owner", problem);
  if (!hasScope(apiKey, "admin") && String(owner) !== apiKey.user) {
    throw new BadRequest("missing-scope", "Giving a link to another user needs a key with the scope admin.");
  }
  return { changes, owner: storedName(apiKey.workspace, String(owner)) };
}

/** Deleting again changes nothing. */
export async function deleteLinks(
  ports: LinkPorts,
  apiKey: ApiKey,
  addresses: LinkAddress[],
): Promise<(Link | BadRequest)[]> {
  const links = await ownLinks(ports, apiKey, addresses);
  const time = ports.now();
  await change(
    ports,
    links.flatMap((link) => (link instanceof BadRequest || !isDeletable(link) ? [] : deleteLinkCommand(link, time))),
  );
  return links;
}

async function change({ submit, links }: LinkPorts, commands: Command[]): Promise<void> {
  if (commands.length > 0) await submit(commands);
  // Other edges follow within a second. This one has the change by the time it answers.
  await links.refresh();
}
