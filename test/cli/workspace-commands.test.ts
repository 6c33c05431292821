import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Tallyhouse } from "../../producers/client/client.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, fileOf, runCli, totals } from "../support/run-cli.ts";
import { openWorkspaces } from "../support/workspaces.ts";
import { click, like } from "../support/world.ts";

const ACME = ["--workspace", "acme"];
const HOST = "go.acme.example";

test("every command that reads or writes data works in the workspace that it names", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2" });
  const run = (...args) => cli(env, ...args);
  const file = fileOf([click("post:42"), like("post:42", "u7"), { type: "save", subject: "post:42", actor: "u7" }]);
  expect(await run("ingest", file, ...ACME)).toMatchObject({ status: 2, error: { code: "no-such-workspace" } });
  expect(await run("workspaces", "create", "acme", "--links-per-day", "5")).toMatchObject({
    id: "acme",
    linksPerDay: 5,
  });
  await run("metrics", "declare", "save", "--kind", "tally", ...ACME);
  const { rejectsFile, ...ofDefault } = await run("ingest", file);
  expect([ofDefault, await run("ingest", file, ...ACME), await run("ingest", file, ...ACME)]).toMatchObject([
    { accepted: 2, rejected: 1 },
    { accepted: 3 },
    { skipped: 3 },
  ]);

  await run("retract", "--where", "type = 'click'", ...ACME);
  expect([await totals(env, "click", "post:42", ...ACME), await totals(env, "click", "post:42")]).toEqual([[0], [1]]);
  expect([(await run("retractions", "list")).items, (await run("retractions", "list", ...ACME)).items]).toMatchObject([
    [],
    [{ events: 1 }],
  ]);
  expect(await run("explain", "post:42", ...ACME)).toMatchObject({
    subject: "post:42",
    metrics: { save: { total: 1 } },
  });
  expect((await run("top", "--kind", "post", "--metric", "save", ...ACME)).items).toEqual([
    { subject: "post:42", count: 1 },
  ]);
  expect((await run("counts", "export", ...ACME)).items).toMatchObject([
    { subject: "post:42", metric: "like" },
    { metric: "save" },
  ]);
  const byWorkspace = "SELECT workspace, subject, count(*) AS n FROM counted GROUP BY ALL ORDER BY 1";
  const rows = ["acme", "default"].map((workspace) => ({ workspace, subject: "post:42", n: 2 }));
  expect([
    await run("sql", byWorkspace, ...ACME),
    await run("sql", byWorkspace),
    await run("sql", byWorkspace, "--all-workspaces"),
  ]).toEqual([[rows[0]], [rows[1]], rows]);
  expect(await run("erase", "u7", ...ACME)).toMatchObject({ removed: { words: 1 }, rejectedRows: 0 });
  expect(await totals(env, "like", "post:42")).toEqual([1]);

  expect(await run("domains", "add", HOST, "--ignore-case", ...ACME)).toMatchObject({
    host: HOST,
    workspace: "acme",
    ignoreCase: true,
  });
  expect(await run("domains", "update", HOST, "--home-url", "https://a.example")).toMatchObject({
    homeUrl: "https://a.example/",
  });
  const links = fileOf(
    `key,url,domain,clicks\nsale,https://a.example/1,,1\nsale,https://a.example/2,${HOST},2\nbad,nowhere,,\n`,
    "links.csv",
  );
  const imported = await run("links", "import", links, ...ACME);
  expect(imported).toMatchObject({ created: 2, rejected: 1 });
  expect([(await run("links", "export")).items, (await run("links", "export", ...ACME)).items]).toMatchObject([
    [],
    [
      { key: "sale", domain: null, clicks: 1 },
      { key: "sale", domain: HOST, clicks: 2, owner: "first" },
    ],
  ]);

  expect(await run("keys", "create", "--name", "a", "--admin", ...ACME)).toMatchObject({
    workspace: "acme",
    operator: false,
  });
  expect((await runCli(env, ["keys", "create", "--name", "b", ...ACME])).stderr).toContain("give each a workspace");
  expect((await run("keys", "list")).items).toEqual([]);

  expect(await run("workspaces", "delete", "acme")).toMatchObject({ status: 2, error: { code: "not-confirmed" } });
  expect(await run("workspaces", "delete", "acme", "--yes")).toMatchObject({ status: 0, rejectedRows: 1 });
  expect([readFileSync(imported.rejectsFile, "utf8"), readFileSync(rejectsFile, "utf8")]).toEqual([
    expect.not.stringContaining("nowhere"),
    expect.stringContaining("u7"),
  ]);
  expect([(await run("workspaces", "list")).items, (await run("domains", "list")).items]).toMatchObject([
    [{ name: "default" }],
    [],
  ]);
  expect([await run("verify"), await run("status")]).toMatchObject([{ differences: 0 }, { ok: true }]);
});

test("the client manages workspaces, keys and domains", async () => {
  const { url, operator } = await openWorkspaces();
  const root = new Tallyhouse({ url, key: operator.key });
  await root.workspaces.create({ name: "acme" });
  await root.domains.add({ host: HOST, workspace: "acme" });
  const made = await new Tallyhouse({ url, key: operator.key, workspace: "acme" }).keys.create({
    name: "a",
    scopes: ["admin"],
  });
  const acme = new Tallyhouse({ url, key: made.key });
  expect(await acme.workspaces.current()).toMatchObject({ name: "acme", key: { operator: false } });
  expect(await acme.domains.update(HOST, { maxAliasLength: 20 })).toMatchObject({ maxAliasLength: 20 });

  const { key, domain } = await acme.links.create({ url: "https://a.example/", domain: HOST });
  await acme.links.update(key, { title: "t" }, { domain });
  expect(await acme.links.get(key, { domain })).toMatchObject({ title: "t" });
  await acme.links.delete(key, { domain });
  await root.domains.remove(HOST);
  expect([(await acme.domains.list()).items, (await acme.keys.list()).items]).toMatchObject([[], [{ id: made.id }]]);
  await acme.keys.revoke(made.id);
  expect(await root.workspaces.update("acme", { linksPerDay: 1 })).toMatchObject({ linksPerDay: 1 });
  await root.workspaces.delete("acme", { confirm: "acme" });
  expect((await root.workspaces.list()).items).toMatchObject([{ name: "default" }]);
});
