import { Command } from "commander";
import {
  type ApiKey,
  createApiKey,
  describeApiKey,
  type KeyRequest,
  keyId,
  revokeApiKeys,
} from "../../core/access/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_ALLOWANCE } from "../../core/limits.ts";
import { SCOPES, type Scope } from "../../schemas/command.ts";
import { nameProblem } from "../../schemas/text.ts";
import { withInstallation } from "../action.ts";
import { someOf, textWithout, wholeNumber } from "../option-parsers.ts";
import { type Result, table } from "../output.ts";

export const keysCommand = new Command("keys").description("manage API keys");

keysCommand
  .command("create")
  .description("make an API key and print it, once")
  .requiredOption("--name <name>", "who or what it is for", textWithout(nameProblem))
  .option("--user <user>", "whose links it works with (default: the name)", textWithout(nameProblem))
  .option("--scopes <scopes>", `some of ${SCOPES.join(",")} (default: all but admin)`, someOf(SCOPES))
  .option("--admin", "give it the scope admin, which includes the others")
  .option("--requests-per-minute <number>", "its own rate limit", wholeNumber(0, MAX_ALLOWANCE))
  .option("--links-per-day <number>", "its own quota of new links", wholeNumber(0, MAX_ALLOWANCE))
  .action(({ admin, ...request }: KeyRequest & { admin?: true }, command: Command) =>
    withInstallation(command, async (installation) => {
      const scopes: Scope[] | undefined = admin ? [...(request.scopes ?? []), "admin"] : request.scopes;
      const created = await createApiKey(installation, { ...request, scopes });
      return { json: created, text: created.key };
    }),
  );

keysCommand
  .command("list")
  .description("list the keys, revoked ones too")
  .option("--user <user>", "only this user's")
  .action(({ user }: { user?: string }, command: Command) =>
    withInstallation(command, async ({ directory }) =>
      describe(directory.keys.filter((key) => key.user === (user ?? key.user))),
    ),
  );

keysCommand
  .command("revoke [id]")
  .description("revoke a key by its id, or all keys of a user")
  .option("--user <user>")
  .action((id: string | undefined, { user }: { user?: string }, command: Command) => {
    if ((id === undefined) === (user === undefined))
      throw new BadRequest("wrong-usage", "Give either an id or --user.");
    return withInstallation(command, async (installation) => {
      const { directory } = installation;
      const chosen = (): ApiKey[] => directory.keys.filter((key) => keyId(key.hash) === id || key.user === user);
      if (chosen().length === 0) throw new BadRequest("no-such-key", "No key matches. See `tallyhouse keys list`.");
      await revokeApiKeys(installation, chosen());
      await directory.refresh();
      return describe(chosen());
    });
  });

function describe(keys: ApiKey[]): Result {
  const items = keys.map(describeApiKey);
  const rows = items.map((key) => [key.id, key.name, key.user, key.scopes.join(), key.createdAt, key.revokedAt ?? ""]);
  return { json: { items }, text: table(["id", "name", "user", "scopes", "created", "revoked"], rows) };
}
