import { newCommand } from "../../core/commands/submit-commands.ts";

export const settingsOf = (url, expiresAt = null) => ({
  url,
  expiresAt,
  title: null,
  tags: [],
  viewers: null,
  forwardQuery: false,
});
export const command = (action, key, body, more) => newCommand({ time: 0, action, entity: "link", key, body, ...more });
export const create = (key, id = key) =>
  command(
    "create",
    key,
    { owner: "u", settings: settingsOf("https://old.example/"), replaces: null, resets: [] },
    { id },
  );
export const update = (key) => command("update", key, { claim: key, changes: { url: "https://new.example/" } });
