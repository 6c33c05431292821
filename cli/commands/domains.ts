import { randomBytes } from "node:crypto";
import { Command } from "commander";
import type { Installation } from "../../app/installation.ts";
import { readEdgeSettings } from "../../app/settings/edge-settings.ts";
import { Variables } from "../../app/settings/variables.ts";
import type { Domain } from "../../core/access/directory.ts";
import { domainRemoval } from "../../core/access/workspaces.ts";
import { DEFAULT_ALIAS_LENGTH, MAX_ALIAS_LENGTH } from "../../core/limits.ts";
import {
  addDomain,
  type DomainChanges,
  type DomainPorts,
  describeDomain,
  requireDomain,
  updateDomain,
} from "../../serving/links/domains.ts";
import { withDomains } from "../../serving/links/link-policy.ts";
import { parseHost } from "../host-argument.ts";
import { wholeNumber } from "../option-parsers.ts";
import { type Result, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

const HOST = ["<host>", "such as go.example.com", parseHost] as const;
const IF_OF = "do so only if it is this workspace's";

type Flags = DomainChanges & { workspace?: string; ignoreCase?: true };

const withSettings = (command: Command): Command =>
  command
    .option("--home-url <url>", "where a visitor of the bare domain is sent; empty for nowhere")
    .option("--fallback-url <url>", "where a visitor of an unknown key is sent; empty for nowhere")
    .option("--max-alias-length <number>", `at first ${DEFAULT_ALIAS_LENGTH}`, wholeNumber(1, MAX_ALIAS_LENGTH));

export const domainsCommand = new Command("domains").description(
  "give workspaces domains of their own for short links",
);

withSettings(domainsCommand.command("add"))
  .description("give a host to a workspace")
  .argument(...HOST)
  .addOption(workspaceOption())
  .option("--ignore-case", "store and find its keys in lower case")
  .action((host: string, flags: Flags, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const asked = { ...changesIn(flags), host, workspace, ignoreCase: flags.ignoreCase };
      return describeOne(await addDomain(await portsOf(installation), asked, randomBytes(16)));
    }),
  );

domainsCommand
  .command("list", { isDefault: true })
  .description("list them")
  .addOption(workspaceOption("only this workspace's"))
  .action((flags: Flags, command: Command) =>
    inWorkspace(command, async ({ directory }, workspace) => {
      const ids = flags.workspace ? [workspace] : directory.workspaces.map(({ id }) => id);
      return describe(ids.flatMap((id) => directory.domainsOf(id)));
    }),
  );

withSettings(domainsCommand.command("update"))
  .description("change a domain's settings")
  .argument(...HOST)
  .addOption(workspaceOption(IF_OF))
  .action((host: string, flags: Flags, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const domain = await requireDomain(installation.directory, host, flags.workspace && workspace);
      return describeOne(await updateDomain(await portsOf(installation), domain, changesIn(flags)));
    }),
  );

domainsCommand
  .command("remove")
  .description("take a host from its workspace; its links stay, and are not served")
  .argument(...HOST)
  .addOption(workspaceOption(IF_OF))
  .action((host: string, flags: Flags, command: Command) =>
    inWorkspace(command, async ({ directory, submit, now }, workspace) => {
      const domain = await requireDomain(directory, host, flags.workspace && workspace);
      await submit([domainRemoval(domain, now())]);
      return { json: describeDomain(domain), text: `${host} is removed.` };
    }),
  );

function changesIn({ homeUrl, fallbackUrl, maxAliasLength }: Flags): DomainChanges {
  const orNone = (url: string | null | undefined) => (url === "" ? null : url);
  return { homeUrl: orNone(homeUrl), fallbackUrl: orNone(fallbackUrl), maxAliasLength };
}

async function portsOf(installation: Installation): Promise<DomainPorts> {
  const { policy } = await readEdgeSettings(new Variables(process.env));
  return { ...installation, policy: withDomains(policy, installation.directory) };
}

function describe(domains: Domain[]): Result {
  const items = domains.map(describeDomain);
  const rows = items.map((each) => [
    each.host,
    each.workspace,
    each.ignoreCase ? "ignored" : "",
    each.maxAliasLength,
    each.homeUrl ?? "",
    each.fallbackUrl ?? "",
  ]);
  return { json: { items }, text: table(["host", "workspace", "case", "longest alias", "home", "fallback"], rows) };
}

const describeOne = (domain: Domain): Result => ({ ...describe([domain]), json: describeDomain(domain) });
