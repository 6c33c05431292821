import type { z } from "zod";
import type { Command } from "../../schemas/command.ts";
import { admissionKey } from "../../schemas/history-keys.ts";
import { type LINK_COMMANDS, type Link, SETTINGS } from "../../schemas/links/link.ts";
import { workspaceOfLink } from "../../schemas/links/link-names.ts";
import { newCommand } from "../commands/submit-commands.ts";

type Body<Verb extends keyof typeof LINK_COMMANDS> = z.infer<(typeof LINK_COMMANDS)[Verb]>;
type Head = Pick<Command, "id" | "time" | "key">;

export function createLinkCommand(head: Head, body: Body<"create">): Command {
  const settings = SETTINGS.stored(body.settings);
  return newCommand({
    ...head,
    entity: "link",
    action: SETTINGS.actionFor("create", settings),
    body: { ...body, settings },
  });
}

export function updateLinkCommand(head: Head, body: Body<"update">): Command {
  const action = SETTINGS.actionFor("update", body.changes, body.owner === undefined ? 1 : 2);
  return newCommand({ ...head, entity: "link", action, body });
}

export function deleteLinkCommand({ key, claim }: Link, time: number): Command {
  return newCommand({ time, action: "delete", entity: "link", key, body: { claim } });
}

export function admitCommand(link: Link, time: number): Command {
  const body: Body<"admit"> = { claim: link.claim, workspace: workspaceOfLink(link) };
  return newCommand({ time, action: "admit", entity: "link", key: link.key, body });
}

/** The row that says that it was granted. Undefined for any other command. */
export function admissionOf({ action, id, body }: Command): string | undefined {
  return action === "admit" ? admissionKey((JSON.parse(body) as Body<"admit">).workspace, id) : undefined;
}
