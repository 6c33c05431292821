import { Command } from "commander";
import { type ApiKey, describeApiKey, type KeyRequest, keyId, revokeApiKeys } from "../../core/access/api-keys.ts";
import { issueApiKey } from "../../core/access/issue-key.ts";
import { BadRequest } from "../../core/errors.ts";
import { SCOPES, type Scope } from "../../schemas/command.ts";
import { nameProblem } from "../../schemas/text.ts";
import { wantsJson } from "../action.ts";
import { withAllowances } from "../allowance-options.ts";
import { someOf, textWithout } from "../option-parsers.ts";
import { type Result, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

export const keysCommand = new Command("keys").description("manage API keys");

withAllowances(keysCommand.command("create"), "its own")
  .description("make an API key and print it, once")
  .requiredOption("--name <name>", "who or what it is for", textWithout(nameProblem))
  .option("--user <user>", "whose links it works with (default: the name)", textWithout(nameProblem))
  .option("--scopes <scopes>", `some of ${SCOPES.join(",")} (default: all but admin)`, someOf(SCOPES))
  .option("--admin", "give it the scope admin, which includes the others")
  .addOption(workspaceOption("the one workspace that it is for; without this, --admin makes an operator"))
  .action(({ admin, workspace: named, ...request }: KeyRequest & { admin?: true }, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const scopes: Scope[] | undefined = admin ? [...(request.scopes ?? []), "admin"] : request.scopes;
      const created = await issueApiKey(installation, { ...request, scopes, workspace: named && workspace });
      if (created.notice && !wantsJson(command)) console.error(created.notice);
      return { json: created, text: created.key };
    }),
  );

keysCommand
  .command("list")
  .description("list the keys, revoked ones too")
  .option("--user <user>", "only this user's")
  .addOption(workspaceOption())
  .action(({ user }: { user?: string }, command: Command) =>
    inWorkspace(command, async ({ directory }, workspace) =>
      describe(directory.keysOf(workspace).filter((key) => key.user === (user ?? key.user))),
    ),
  );

keysCommand
  .command("revoke [id]")
  .description("revoke a key by its id, or all keys of a user")
  .option("--user <user>")
  .addOption(workspaceOption())
  .action((id: string | undefined, { user }: { user?: string }, command: Command) => {
    if ((id === undefined) === (user === undefined))
      throw new BadRequest("wrong-usage", "Give either an id or --user.");
    return inWorkspace(command, async (installation, workspace) => {
      const { directory } = installation;
      const chosen = (): ApiKey[] =>
        directory.keysOf(workspace).filter((key) => keyId(key.hash) === id || key.user === user);
      if (chosen().length === 0)
        throw new BadRequest("no-such-key", "No key of this workspace matches. See `tallyhouse keys list`.");
      await revokeApiKeys(installation, chosen());
      await directory.refresh();
      return describe(chosen());
    });
  });

function describe(keys: ApiKey[]): Result {
  const items = keys.map(describeApiKey);
  const rows = items.map((key) => [
    key.id,
    key.name,
    key.user,
    key.operator ? "operator" : key.scopes.join(),
    key.createdAt,
    key.revokedAt ?? "",
  ]);
  return { json: { items }, text: table(["id", "name", "user", "scopes", "created", "revoked"], rows) };
}
