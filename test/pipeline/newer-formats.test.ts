import avro from "avsc";
import { expect, test } from "vitest";
import { catchUpCommands } from "../../app/commands-log.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { commandsIn } from "../../batch/sql/sql-text.ts";
import { appendCommands, newCommand } from "../../core/commands/submit-commands.ts";
import { activity } from "../../schemas/activity.ts";
import { currentVersion, schemaText } from "../../schemas/avro.ts";
import { linkKey } from "../../schemas/history-keys.ts";
import { SETTINGS } from "../../schemas/links/link.ts";
import { frame } from "../../schemas/log/framing.ts";
import { openApi, TARGET } from "../support/api.ts";
import { openWorld } from "../support/world.ts";

/** What this version does with the records of a later one. */

const LINK = { owner: "u", settings: { ...SETTINGS.unset, url: TARGET }, replaces: null, resets: [] };
const KEY = { name: "k", user: "u", scopes: ["read"], requestsPerMinute: null, linksPerDay: null };

test.each([
  ["a later action", { action: "create.v99", entity: "link", body: LINK }],
  [
    "a link's later setting",
    { action: "create", entity: "link", body: { ...LINK, settings: { ...LINK.settings, pin: 1 } } },
  ],
  ["a later scope", { action: "create", entity: "api-key", body: { ...KEY, scopes: ["billing"] } }],
  ["a key's later field", { action: "create", entity: "api-key", body: { ...KEY, onlyFrom: "10.0.0.1" } }],
])("a command with %s halts its processor, and is archived whole", async (_, fields) => {
  const { installation } = await openWorld();
  const command = newCommand({ time: 1, key: "a", ...fields });
  await appendCommands(installation, [command]);
  await expect(catchUpCommands(installation)).rejects.toThrow("is from a newer Tallyhouse. Upgrade this one.");
  expect((await installation.history.get([linkKey("a")])).size).toBe(0);

  const { archive, engine } = installation;
  await archiveAll(installation, ["commands"]);
  const sql = `SELECT body, reason FROM ${commandsIn(await archive.paths(await archive.files("commands")))} WHERE key = 'a'`;
  expect(await engine.session((session) => session.all(sql))).toEqual([{ body: command.body, reason: null }]);
});

test("a link with a later setting is neither followed nor edited", async () => {
  const { world, visit, send } = await openApi();
  const link = { key: "a", claim: "c", position: 1, owner: "test", createdAt: 1, lastEdits: [] };
  const row = (key, settings) => ({
    key: linkKey(key),
    stamp: 1,
    value: JSON.stringify({ v: 1, link: { ...link, key, settings } }),
  });
  await world.stores.history.put([row("plain", LINK.settings), row("later", { ...LINK.settings, pin: 1 })]);
  expect([
    await visit("plain"),
    await visit("later"),
    await send("PATCH", "/v1/links/later", { title: "t" }),
  ]).toMatchObject([{ status: 302 }, { status: 503 }, { status: 503, code: "newer-format" }]);
});

test("a record of our next schema halts counting and archiving", async () => {
  const world = await openWorld();
  const schema = { ...JSON.parse(schemaText("activity")), tallyhouseVersion: currentVersion("activity") + 1 };
  schema.fields.push({ name: "later", type: "string", default: "x" });
  const id = await world.stores.registry.register("activity", JSON.stringify(schema));
  const body = avro.Type.forSchema(schema).toBuffer(
    activity({ kind: "tally", subject: "a:1", metric: "click", time: 1 }),
  );
  await world.stores.log.append("activity", new Map([[0, [{ key: "a:1", value: frame(id, body) }]]]));
  await expect(world.process()).rejects.toMatchObject({ code: "newer-format" });
  await expect(archiveAll(world.installation, ["activity"])).rejects.toMatchObject({ code: "newer-format" });
});
