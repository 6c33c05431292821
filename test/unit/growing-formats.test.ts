import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { Engine } from "../../batch/sql/engine.ts";
import { rowsIn } from "../../batch/sql/sql-text.ts";
import { ACTIVITY_FIELDS } from "../../schemas/activity.ts";
import { ARCHIVE_COLUMNS } from "../../schemas/archive-columns.ts";
import { currentVersion, schemaText, TOPICS } from "../../schemas/avro.ts";
import { COMMAND_FIELDS } from "../../schemas/command.ts";
import { settingsFormat } from "../../schemas/links/settings-format.ts";
import { tempDir } from "../support/environment.ts";

const TABLES = { activity: ACTIVITY_FIELDS, commands: COMMAND_FIELDS };
const AVRO = { text: "string", number: "long", time: "long", flag: "boolean", map: { type: "map", values: "string" } };

test.each(TOPICS)("the table of %s fields is its newest Avro schema, which names its version", (topic) => {
  const { fields, tallyhouseVersion = 1 } = JSON.parse(schemaText(topic));
  expect(tallyhouseVersion).toBe(currentVersion(topic));
  expect(fields.map(({ doc, ...field }) => field)).toEqual(
    Object.entries(TABLES[topic]).map(([name, { type, unset }]) => ({
      name,
      type: unset === null ? ["null", AVRO[type]] : AVRO[type],
      default: unset,
    })),
  );
});

test("a new column has its default in older files, alone or before newer ones", async () => {
  const engine = new Engine({ scratchDir: tempDir(), memoryMb: 128 });
  onTestFinished(() => engine.close());
  const added = [
    { name: "campaign", type: "VARCHAR", isLater: true, unset: null },
    { name: "weight", type: "BIGINT", isLater: true, unset: 7 },
  ];
  await engine.session(async (session) => {
    const [older, newer] = ["older", "newer"].map((name) => join(session.folder, name));
    await session.run(`COPY (SELECT 1 AS generation, 0 AS "offset", now() AS "time") TO '${older}' (FORMAT parquet);
      COPY (SELECT 2 AS generation, 0 AS "offset", now() AS "time", 'spring' AS campaign, 3::BIGINT AS weight) TO '${newer}' (FORMAT parquet)`);
    const read = (...paths) =>
      session.all(
        `SELECT campaign, weight FROM ${rowsIn(paths, [...ARCHIVE_COLUMNS.activity, ...added])} ORDER BY generation`,
      );
    expect(await read(older)).toEqual([{ campaign: null, weight: 7 }]);
    expect(await read(older, newer)).toEqual([
      { campaign: null, weight: 7 },
      { campaign: "spring", weight: 3 },
    ]);
  });
});

const FIRST = { url: { shape: z.string() } };
const [older, newer] = [FIRST, { ...FIRST, limit: { shape: z.int(), unset: 0, since: 2 } }].map(settingsFormat);

test("a link that does not use a later setting is the same to an older process", () => {
  const stored = newer.stored({ url: "a", limit: 0 });
  expect([older.whole.parse(stored), newer.whole.parse(stored)]).toEqual([{ url: "a" }, { url: "a", limit: 0 }]);
  expect(newer.actionFor("create", stored)).toBe("create");
});

test("one that uses it has an action and a row that an older process refuses", () => {
  const stored = newer.stored({ url: "a", limit: 5 });
  expect([newer.actionFor("create", stored), newer.actionFor("update", { limit: 0 })]).toEqual([
    "create.v2",
    "update.v2",
  ]);
  expect([older.knownActions("create"), newer.knownActions("create")]).toEqual([["create"], ["create", "create.v2"]]);
  expect(older.whole.safeParse(stored).success).toBe(false);
});

test("an edit leaves a setting that has a default alone", () => {
  expect(newer.changes.parse({ url: "b" })).toStrictEqual({ url: "b" });
});
