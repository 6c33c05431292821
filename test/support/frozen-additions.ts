import { expect } from "vitest";
import { withAnalyst } from "../../app/analytics.ts";
import { Audits } from "../../app/batch/audits.ts";
import { verify } from "../../app/batch/batch-runs.ts";
import { Removals } from "../../app/batch/removals.ts";
import { catchUpWebhooks } from "../../app/catch-up.ts";
import { claim } from "../../app/commands-log.ts";
import { catalogCommands, catalogued } from "../../batch/archive/catalog.ts";
import { tableCommits } from "../../batch/job/table-commits.ts";
import { createApiKey } from "../../core/access/api-keys.ts";
import { createWorkspace } from "../../core/access/workspaces.ts";
import { readFloor } from "../../core/counts/floor.ts";
import { requireReceipt } from "../../core/sites/shared-corrections.ts";
import { Outbox } from "../../core/webhooks/outbox.ts";
import { followChanges } from "../../processors/webhooks/change-follower.ts";
import { Courier } from "../../processors/webhooks/courier.ts";
import { ingest } from "../../producers/files/ingest.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { LINKS_FOLDER } from "../../schemas/archive-layout.ts";
import { LINKS_TABLE } from "../../schemas/commits.ts";
import { balanceNoteKey, decodeBalanceNote } from "../../schemas/spool/spool-notes.ts";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { importClaim } from "../../serving/links/transfer/opening-balances.ts";
import { createWebhook, orderWebhook } from "../../serving/webhooks/manage-webhooks.ts";
import { BROWSER, clientOf, openApi, TARGET } from "./api.ts";
import { importPorts, sourceOf } from "./files.ts";
import { ndjson } from "./run-cli.ts";
import { openSite, settle } from "./sites.ts";
import { queryTables, SUMS } from "./tables.ts";
import { click, like } from "./world.ts";

/** What version 1 could not store, and how it reads back. It all lies outside the workspace `default`. */

const seedOf = (byte) => Buffer.alloc(24, byte);
const KEY_SEEDS = { acme: seedOf(1), closed: seedOf(2) };
const clientIn = (url, workspace) => clientOf(url, `th_${KEY_SEEDS[workspace].toString("base64url")}`);
const HOST = "go.acme.example";
const ON_HOST = { host: HOST };
const HOOK = "https://hooks.example/in";
const IMPORTED = `key,url,clicks\nimported,${TARGET},40\n`;
const KEYED = [{ url: `${TARGET}keyed`, expiresAt: null }, { "idempotency-key": "k" }];
const LINKS = {
  routed: {
    domain: HOST,
    rules: [{ when: { language: ["de"] }, url: `${TARGET}de`, name: "german" }],
    split: [
      { url: `${TARGET}paused`, weight: 0 },
      { url: `${TARGET}b`, weight: 1 },
    ],
  },
  locked: { password: "open sesame" },
  limited: { maxVisits: 2, fallbackUrl: `${TARGET}full` },
  early: { startsAt: "2025-01-01T00:00:00.000Z" },
};

const spend = (amount, plan) => ({ type: "spend", subject: "shop:1", amount, properties: { plan } });
const portsIn = ({ installation }, workspace) => ({ ...installation, workspace, timeZone: "UTC" });

async function sendIn(world, workspace, ...events) {
  const ports = { ...portsIn(world, workspace), types: world.installation.directory.typesOf(workspace) };
  const counts = await ingest(ports, { ...sourceOf(ndjson(events)), alwaysNew: true, onRejected() {} });
  expect(counts).toMatchObject({ accepted: events.length });
  await world.process();
}

function importFile(world) {
  const ports = importPorts(world, "acme");
  return importLinks(ports, { ...sourceOf(IMPORTED), onRejected() {}, ownerOf: () => "acme" });
}

/** Runs the stages of webhooks, and gives what they send. Nothing is posted, and each attempt ends in `error`. */
async function deliver({ installation }, error) {
  const [outbox, sent] = [new Outbox(installation), []];
  await followChanges({ ...installation, outbox, wake() {} });
  await catchUpWebhooks(installation);
  const sender = { send: async (posting) => sent.push(posting) && error };
  const courier = new Courier({ ...installation, outbox, sender });
  for (const { key } of installation.directory.webhooks) await courier.deliver(key, new AbortController().signal);
  return sent;
}

/** Before a server is started, which would call them. */
export async function deleteWebhooks({ installation }) {
  for (const webhook of installation.directory.webhooks) await orderWebhook(installation, webhook, "delete");
  await installation.directory.refresh();
}

async function leaveWorkspaces(world) {
  const { installation } = world;
  for (const [name, seed] of Object.entries(KEY_SEEDS)) {
    await createWorkspace(installation, { name, linksPerDay: 500 }, seed);
    await createApiKey(installation, { name, workspace: name, scopes: ["admin"] }, seed);
  }
  await claim(installation, "metric", storedName("acme", "spend"), { kind: "sum" });
  const domain = { workspace: "acme", ignoreCase: true, homeUrl: `${TARGET}home`, fallbackUrl: null };
  await claim(installation, "domain", HOST, { ...domain, maxAliasLength: 20 });
  await installation.directory.refresh();

  const { url, stop } = await openApi({ world });
  const acme = clientIn(url, "acme");
  const answers = [await clientIn(url, "closed").shorten({ alias: "retired" }), await acme.shorten(...KEYED)];
  for (const [alias, fields] of Object.entries(LINKS))
    answers.push(await acme.shorten({ alias, expiresAt: null, ...fields }));
  expect(answers.filter(({ status }) => status !== 201)).toEqual([]);
  expect(await acme.shorten({ ...KEYED[0], findExisting: true })).toMatchObject({ existing: true });
  await acme.visit("limited");
  await acme.visit("routed", { ...ON_HOST, "accept-language": "de" });
  await stop();

  await importFile(world);
  await sendIn(world, "closed", click("shop:1"));
  await sendIn(world, "acme", spend(1999, "pro"), spend(-500, "free"), spend(7, "fake"), like("shop:1", "a"));
  await new Removals(installation).deleteWorkspace("closed", false);
}

/** A site that has reported, and has finished a retraction. It is away from then on. */
async function leaveSite(world) {
  const east = await openSite(world);
  const asked = { workspace: "acme", where: "amount = 7", author: "acme", reason: null, timeoutMs: 60_000 };
  await new Audits(world.installation).retract(asked);
  await settle(world, east);
}

/** Two deliveries that have failed once, and a change that the webhook has yet to be told of. */
async function leaveWebhook(world) {
  const thresholds = [{ metric: "spend", count: 1500 }];
  const asked = { url: HOOK, events: ["link.clicked", "count.reached"], thresholds };
  await createWebhook(world.installation, "acme", asked, seedOf(3));
  await sendIn(world, "acme", spend(100, "pro"), click("link:early"));
  expect(await deliver(world, "HTTP 500")).toHaveLength(2);
  await orderWebhook(world.installation, world.installation.directory.webhooks[0], "test");
}

export async function leaveAdditions(world) {
  await leaveWorkspaces(world);
  await leaveSite(world);
  await leaveWebhook(world);
}

/** Last, since an erasure forgets them. So few files would not get any. */
export async function leaveCatalogs({ installation }) {
  const ports = { ...installation, maxLooseFiles: 1 };
  for (const partition of [0, 1]) await catalogued(ports, partition);
  await catalogCommands(ports);
}

/** Before any run, which would make again what it cannot read. */
export async function expectTables(world) {
  const { archive, history } = world.installation;
  for (const partition of [0, 1]) {
    const { state } = await tableCommits(archive, partition).latest();
    expect(state.cut).toBe((await readFloor(history, partition)).position);
    const { segments } = (await archive.chain("activity", partition)).catalog;
    expect(await archive.rawFilesOf(segments)).toEqual(await archive.files("activity", partition));
  }
  expect((await archive.chain("commands", 0)).catalog.last).toBe((await archive.files("commands")).at(-1).name);
  const links = await archive.commits({ folder: LINKS_FOLDER, shape: LINKS_TABLE }).latest();
  expect(links.state).toMatchObject({ files: [{ rows: 7 }], ended: [{ rows: expect.any(Number) }] });
  expect(await queryTables(world, SUMS)).toEqual(
    expect.arrayContaining([
      { workspace: "acme", subject: "link:imported", metric: "click", total: 40 },
      { workspace: "acme", subject: "shop:1", metric: "like", total: 1 },
    ]),
  );
  expect(await queryTables(world, `SELECT workspace, key FROM links WHERE domain = '${HOST}'`)).toEqual([
    { workspace: "acme", key: "routed" },
  ]);
  const range = {
    workspace: "acme",
    from: 0,
    to: 2 ** 42,
    timeZone: "UTC",
    measure: "count",
    filters: {},
    groupBy: [],
  };
  expect(await withAnalyst(world.installation, (analyse) => analyse({ ...range, metric: "spend" }))).toMatchObject({
    total: 1599,
  });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
}

export async function expectSite(world) {
  const { installation } = world;
  expect(installation.directory.sites).toMatchObject([
    { key: "east", body: { floors: [expect.any(Number), expect.any(Number)], reportedAt: world.clock.time } },
  ]);
  async function unfinishedAt(workspace) {
    const [{ id }] = await new Audits(installation).retractions(workspace);
    const { sites } = await requireReceipt(installation, id);
    return Object.fromEntries(sites.map(({ name, finishedAt }) => [name, finishedAt === null]));
  }
  expect(await unfinishedAt("acme")).toEqual({ home: false, east: false });
  expect(await unfinishedAt("default")).toEqual({ home: false, east: true });
  expect(installation.directory.openCorrections).toMatchObject([{ body: { kind: "recount", workspace: "default" } }]);
}

export async function expectWebhook(world) {
  const { installation } = world;
  const [{ key }] = installation.directory.webhooksOf("acme");
  const failed = { attempts: 1, error: "HTTP 500" };
  expect(await new Outbox(installation).page(key, "waiting", 9)).toMatchObject([failed, failed]);
  expect(await new Outbox(installation).attempts(key)).toMatchObject({
    latest: [failed, failed],
    failingSince: world.clock.time,
  });

  // The threshold is passed a second time, and is not told again.
  await sendIn(world, "acme", spend(-100, "pro"), spend(100, "pro"));
  world.clock.time += 1000;
  const sent = await deliver(world, null);
  expect(sent).toMatchObject(Array(3).fill({ url: HOOK, secret: expect.stringMatching(/^whsec_/) }));
  expect(sent.map(({ body }) => JSON.parse(body)).sort((a, b) => a.type.localeCompare(b.type))).toMatchObject([
    { type: "count.reached", data: { subject: "shop:1", threshold: 1500, total: 1599 } },
    { type: "link.clicked", data: { key: "early" } },
    { type: "webhook.test" },
  ]);
}

export async function expectWorkspaces(world) {
  const { installation } = world;
  const noteKey = balanceNoteKey(importClaim(storedName("acme", "imported"), TARGET));
  expect(decodeBalanceNote(installation.spool.note(noteKey))).toBe("sent");
  expect(await importFile(world)).toEqual({ created: 0, skipped: 1, rejected: 0 });
  await deleteWebhooks(world);
  const { url } = await openApi({ world });
  const { call, shorten, visit } = clientIn(url, "acme");
  expect(await call("/v1/workspace")).toMatchObject({ name: "acme", linksPerDay: 500 });
  expect((await call("/v1/counts/shop:1")).counts).toMatchObject({ spend: { total: 1599 }, like: { total: 1 } });
  expect((await call("/v1/counts/link:imported")).counts.click.total).toBe(40);
  expect(await world.total("shop:1", "like")).toBe(0);
  const groups = async (query) => (await call(`/v1/analytics?${query}`)).items;
  expect(await groups("metric=spend&groupBy=p.plan")).toMatchObject([
    { "p.plan": "pro", count: 2099 },
    { "p.plan": "free", count: -500 },
  ]);
  expect(await groups(`groupBy=p.rule&subject=link:routed@${HOST}`)).toMatchObject([{ "p.rule": "german", count: 1 }]);

  const targetOf = async (...request) => (await visit(...request)).location?.replace(TARGET, "/");
  expect(await targetOf("", ON_HOST)).toBe("/home");
  expect(await targetOf("ROUTED", { ...ON_HOST, "accept-language": "de" })).toBe("/de");
  expect(await targetOf("routed", ON_HOST)).toBe("/b");
  expect([await targetOf("limited"), await targetOf("limited")]).toEqual(["/", "/full"]);
  expect(await call("/v1/links/early")).toMatchObject(LINKS.early);
  async function unlock(password) {
    const request = { method: "POST", redirect: "manual", headers: { "user-agent": BROWSER } };
    return (await fetch(`${url}/locked`, { ...request, body: new URLSearchParams({ password }) })).status;
  }
  expect([await unlock("wrong"), await unlock(LINKS.locked.password)]).toEqual([401, 302]);
  const found = await shorten({ ...KEYED[0], findExisting: true });
  expect([found, await shorten(...KEYED)]).toMatchObject([{ existing: true }, { key: found.key }]);
  expect(await shorten({ title: "another body" }, KEYED[1])).toMatchObject({ status: 422 });

  expect([await clientIn(url, "closed").call("/v1/workspace"), await visit("retired")]).toMatchObject([
    { status: 401 },
    { status: 410 },
  ]);
  expect(await createWorkspace(installation, { name: "closed" }, seedOf(4))).toMatchObject({ id: "closed.2" });
}
