import { randomBytes } from "node:crypto";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Installation } from "../../app/installation.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_DELIVERIES } from "../../core/limits.ts";
import type { Webhook } from "../../core/webhooks/webhooks.ts";
import { WEBHOOK_EVENTS } from "../../schemas/webhooks/webhook.ts";
import type { Tray } from "../../schemas/webhooks/webhook-keys.ts";
import {
  createWebhook,
  inspectWebhook,
  listDeliveries,
  NEW_WEBHOOK,
  type NewWebhook,
  orderWebhook,
  requireWebhook,
  resendDeliveries,
} from "../../serving/webhooks/manage-webhooks.ts";
import { someOf, wholeNumber } from "../option-parsers.ts";
import { type Result, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

type Thresholds = NonNullable<NewWebhook["thresholds"]>;

export const webhooksCommand = new Command("webhooks").description("have events posted to URLs of yours");

const subcommand = (name: string): Command => webhooksCommand.command(name).addOption(workspaceOption());

function addThreshold(text: string, others: Thresholds = []): Thresholds {
  const [, metric, count, subject] = /^(?:([^=]+)=)?([1-9]\d{0,14})(?:@(.+))?$/s.exec(text) ?? [];
  if (!count) throw new InvalidArgumentError("It must be like 1000, like=50 or like=50@post:42.");
  return [...others, { metric, count: Number(count), subject }];
}

subcommand("create")
  .description("make a webhook, and print its secret, once")
  .argument("<url>")
  .requiredOption("--events <events>", `some of ${WEBHOOK_EVENTS.join(",")}`, someOf(WEBHOOK_EVENTS))
  .option("--threshold <[metric=]count[@subject]>", "for count.reached; it can be given again", addThreshold)
  .action((url: string, flags: Pick<NewWebhook, "events"> & { threshold?: Thresholds }, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const { data, error } = NEW_WEBHOOK.safeParse({ url, events: flags.events, thresholds: flags.threshold });
      if (!data)
        throw new BadRequest("wrong-usage", `${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}.`);
      const json = await createWebhook(installation, workspace, data, randomBytes(32));
      return { json, text: `Made ${json.id}. Its secret, shown only now: ${json.secret}` };
    }),
  );

subcommand("list")
  .description("list them, with how their deliveries stand")
  .action((_flags, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const webhooks = installation.directory.webhooksOf(workspace);
      const items = await Promise.all(webhooks.map((webhook) => inspectWebhook(installation, webhook)));
      const rows = items.map((each) => [
        each.id,
        each.url,
        each.events.join(","),
        each.waiting,
        each.failed,
        each.dropped,
        each.gapAt ?? "",
      ]);
      return { json: { items }, text: table(["id", "URL", "events", "waiting", "failed", "dropped", "gap"], rows) };
    }),
  );

/** A command about one webhook. */
function about<Flags>(
  name: string,
  task: (installation: Installation, webhook: Webhook, flags: Flags) => Promise<Result>,
): Command {
  return subcommand(name)
    .argument("<id>")
    .action((id: string, flags: Flags, command: Command) =>
      inWorkspace(command, async (installation, workspace) =>
        task(installation, await requireWebhook(installation, workspace, id), flags),
      ),
    );
}

about<{ status?: Tray; limit: number }>("deliveries", async (installation, webhook, flags) => {
  const json = await listDeliveries(installation, webhook, flags);
  const rows = json.items.map(({ time, id, type, status, attempts, error }) => [
    time,
    id,
    type,
    status,
    attempts,
    error ?? "",
  ]);
  return { json, text: table(["time", "id", "type", "status", "attempts", "error"], rows) };
})
  .description("show its latest attempts, or its deliveries of one status")
  .addOption(new Option("--status <status>").choices(["waiting", "failed"]))
  .option("--limit <number>", "how many", wholeNumber(1, MAX_DELIVERIES), 100);

const ordering =
  (action: "test" | "delete", text: string) =>
  async (installation: Installation, webhook: Webhook): Promise<Result> => {
    await orderWebhook(installation, webhook, action);
    return { json: { id: webhook.id }, text };
  };

about(
  "test",
  ordering("test", "A running server sends the test. `webhooks deliveries` shows what became of it."),
).description("send it a message of the type webhook.test");
about<{ delivery?: string }>("resend", async (installation, webhook, { delivery }) => {
  await resendDeliveries(installation, webhook, delivery);
  return { json: { id: webhook.id }, text: "A running server sends them again." };
})
  .description("send again what was given up")
  .option("--delivery <id>", "only this one");
about("delete", ordering("delete", "It is deleted.")).description("delete it, and what it has yet to get");
