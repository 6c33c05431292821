import type { z } from "zod";
import type { Command } from "../../schemas/command.ts";
import { type LINK_COMMANDS, SETTINGS } from "../../schemas/links/link.ts";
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
  return newCommand({ ...head, entity: "link", action: SETTINGS.actionFor("update", body.changes), body });
}
