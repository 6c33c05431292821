import { expect, test } from "vitest";
import { replay, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { Removals } from "../../app/batch/removals.ts";
import { catchUpFeeds } from "../../app/catch-up.ts";
import { claim } from "../../app/commands-log.ts";
import { beginDeletion, unfinishedDeletions } from "../../batch/corrections/deletion/deletions.ts";
import { createLinkCommand } from "../../core/links/link-commands.ts";
import { appendActivity } from "../../core/log/append-activity.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { activity } from "../../schemas/activity.ts";
import { SETTINGS } from "../../schemas/links/link.ts";
import { clientOf, openApi, TARGET } from "../support/api.ts";
import { storesWith } from "../support/search-stores.ts";
import { furnish, openWorkspaces } from "../support/workspaces.ts";
import { Crash, openWorld } from "../support/world.ts";

const HOST = "go.acme.example";
/** In everything of the doomed workspace, but for its one key on the shared domain. */
const MARK = "zebra";

const strayOf = (world, more) =>
  activity({
    kind: "tally",
    metric: "click",
    subject: storedName("acme", `post:${MARK}`),
    time: world.clock.time,
    ...more,
  });

async function openDoomed() {
  const api = await openWorkspaces();
  const { world } = api;
  const [acme, other] = [await api.workspace("acme"), await api.workspace("other")];
  await api.addDomain(HOST, "acme", { homeUrl: `https://a.example/${MARK}` });
  await acme.send("PATCH", `/v1/domains/${HOST}`, { fallbackUrl: `https://a.example/${MARK}` });
  const user = await api.keyIn("acme", { name: MARK });
  await claim(world.installation, "metric", storedName("acme", MARK), { kind: "tally" });
  await furnish(user, MARK, { domain: HOST, alias: "printed" });
  await user.shorten({ alias: MARK, domain: HOST }, { "idempotency-key": "k" });
  await furnish(other, "bee", { clicks: 3 });
  await acme.call("/v1/retractions", { where: "type = 'click'", reason: MARK });
  await world.reconcile();
  await user.call(`/v1/counts/post:${MARK}`);
  await user.call("/v1/users/u8/feed");
  await user.visit(MARK, { host: HOST });
  await user.post({ type: "like", subject: "post:late", actor: MARK, id: MARK });
  await appendActivity(world.installation, [strayOf(world, { amount: 5 })]);
  await world.process();
  await catchUpFeeds(world.installation);
  expect((await storesWith(world, MARK)).length).toBeGreaterThan(4);
  return { ...api, acme, other };
}

async function expectOnlyOther(url, { acme, other }) {
  const [gone, kept] = [acme, other].map(({ key }) => clientOf(url, key));
  expect(await gone.call("/v1/links")).toMatchObject({ status: 401 });
  expect([
    await kept.visit("printed"),
    await kept.visit("sale", { host: HOST }),
    await kept.visit("bee", {}, "HEAD"),
  ]).toMatchObject([{ status: 410 }, { status: 404 }, { status: 302 }]);
  expect(await kept.shorten({ alias: "printed" })).toMatchObject({ code: "alias-taken" });
  expect((await kept.call("/v1/counts/post:42")).counts).toMatchObject({ click: { total: 3 }, like: { total: 2 } });
  expect((await kept.call("/v1/users/u8/feed")).items).toHaveLength(2);
}

test("a deleted workspace is in no store, stays out of a replay, and its name starts afresh", async () => {
  const api = await openDoomed();
  const { world, operator } = api;
  expect(await operator.send("DELETE", "/v1/workspaces/acme")).toMatchObject({ code: "not-confirmed" });
  expect(await operator.send("DELETE", "/v1/workspaces/default?confirm=default")).toMatchObject({
    code: "default-workspace",
  });
  expect(await api.acme.call("/v1/links")).toMatchObject({ status: 200 });

  const receipt = await operator.send("DELETE", "/v1/workspaces/acme?confirm=acme&trimLog=true");
  expect(receipt).toMatchObject({ status: 200, workspace: "acme" });
  expect(receipt.unreached.filter(({ failed }) => failed)).toEqual([]);
  expect(await storesWith(world, MARK)).toEqual([]);
  await expectOnlyOther(api.url, api);
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 0 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });

  const next = await api.workspace("acme");
  await appendActivity(world.installation, [strayOf(world, { subject: storedName("acme", "post:42") })]);
  await api.addDomain(HOST, "acme");
  await world.process();
  expect(await next.call("/v1/workspace")).toMatchObject({ name: "acme", id: "acme.2" });
  expect([(await next.call("/v1/counts/post:42")).counts.click.total, (await next.call("/v1/links")).items]).toEqual([
    0,
    [],
  ]);

  await world.reconcile();
  const copy = await openWorld({ partitions: 2 });
  await replayFrom(await copy.foundation(), world.installation.archive);
  await expectOnlyOther((await openApi({ world: copy })).url, api);
  expect(await storesWith(copy, MARK)).toEqual([]);
});

test("a history that is lost after a deletion gets the other workspaces' commands from the archive", async () => {
  const api = await openDoomed();
  const { world } = api;
  await api.stop();
  await new Removals(world.installation).deleteWorkspace("acme", false);
  await world.wipe("history", "linkCache");
  await world.restart();
  expect(await world.installation.directory.findKey(api.other.key)).toMatchObject({ workspace: "other" });
  await replay(await world.foundation());
  await expectOnlyOther((await openApi({ world })).url, api);
});

test("a deletion that dies at any step is finished later", async () => {
  const api = await openDoomed();
  const { world } = api;
  await api.stop();
  const removals = new Removals(world.installation);
  const isOf = (folder) => (name) => name.startsWith(folder);
  world.crashAt("log.append");
  await expect(removals.deleteWorkspace("acme", true)).rejects.toThrow(Crash);
  for (const [call, test] of [
    ["linkCache.forget"],
    ["archive.replace", isOf("commands/")],
    ["archive.replace", isOf("activity/")],
    ["feedCache.sweep"],
    ["archive.remove", isOf("_deletions/")],
  ]) {
    world.crashAt(call, test);
    await expect(removals.finishDeletions(), call).rejects.toThrow(Crash);
  }
  expect(await removals.finishDeletions()).toMatchObject([{ workspace: "acme" }]);
  expect(await removals.finishDeletions()).toEqual([]);
  // On a cluster the log has the old events until it is trimmed.
  expect((await storesWith(world, MARK)).filter((store) => store !== "kafka")).toEqual([]);
  await expectOnlyOther((await openApi({ world })).url, api);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("events that come after the deletion are removed after the next reconcile", async () => {
  const { world, workspace, stop } = await openWorkspaces();
  await workspace("acme");
  await stop();
  const removals = new Removals(world.installation);
  await removals.deleteWorkspace("acme", true);
  const night = async () => {
    await world.reconcile();
    return removals.finishDeletions();
  };
  await appendActivity(world.installation, [strayOf(world)]);
  expect(await night()).toMatchObject([{ removed: { records: 1 } }]);
  expect((await storesWith(world, MARK)).filter((store) => store !== "kafka")).toEqual([]);
  expect(await night()).toEqual([]);
});

test("a deletion that cannot finish does not hold up the next", async () => {
  const { world, workspace, stop } = await openWorkspaces();
  for (const name of ["a", "b"]) {
    await workspace(name);
    await beginDeletion(world.installation, name);
  }
  await stop();
  world.crashAt("log.append");
  await expect(new Removals(world.installation).finishDeletions()).rejects.toThrow(Crash);
  expect(await unfinishedDeletions(world.stores.archive)).toEqual(["a"]);
});

test("a claim that was refused for its Idempotency-Key stays refused when the first body is blanked", async () => {
  const { world, workspace, stop } = await openWorkspaces();
  await workspace("acme");
  await stop();
  const claimOf = (id, key, owner, more) =>
    createLinkCommand(
      { id, key, time: 1 },
      { owner, settings: { ...SETTINGS.unset, url: TARGET }, replaces: null, resets: [], ...more },
    );
  const [theirs, request] = [storedName("acme", "test"), { id: "same", time: 1 }];
  await world.installation.submit([
    claimOf("1", storedName("acme", `x@${HOST}`), theirs, { domain: HOST, request: { ...request, print: "first" } }),
    claimOf("2", "sale", theirs, { request: { ...request, print: "second" } }),
    claimOf("3", "sale", "test"),
  ]);
  await new Removals(world.installation).deleteWorkspace("acme", true);
  await world.wipe("history", "linkCache");
  await replay(await world.foundation());
  await world.restart();
  expect(await (await openApi({ world })).visit("sale")).toMatchObject({ location: TARGET });
});
