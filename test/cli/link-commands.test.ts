import { expect, test } from "vitest";
import { BROWSER, visit } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { openReceiver } from "../support/receiver.ts";
import { cli, EVENTUALLY, fileOf, runCli, serve } from "../support/run-cli.ts";

test("links are made, listed, changed and deleted with no server, and one that runs follows", async () => {
  const env = newEnvironment({ TALLYHOUSE_PUBLIC_URL: "https://sho.rt" });
  const links = (...args) => cli(env, "links", ...args);
  const rules = [{ when: { language: ["de"] }, url: "https://a.example/de" }];
  const made = await runCli(env, [
    "links",
    "create",
    "https://a.example/",
    "--alias",
    "a",
    "--tags",
    "x, y",
    "--rules",
    JSON.stringify(rules),
  ]);
  expect(made).toMatchObject({ status: 0, stdout: "https://sho.rt/a\n" });
  const locking = ["links", "create", "https://a.example/", "--alias", "b", "--max-visits", "3", "--password", "-"];
  expect(await runCli(env, locking, "")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("password must be"),
  });
  await runCli(env, locking, "open sesame\n");
  expect(await links("create", "javascript:1")).toMatchObject({ status: 2, error: { code: "invalid-url" } });
  expect(await links("get", "a")).toMatchObject({ owner: "first", tags: ["x", "y"], rules });
  const page = await links("list", "--limit", "1");
  expect(page.items).toMatchObject([{ key: "b", hasPassword: true, maxVisits: 3 }]);
  expect(await links("list", "--cursor", page.next, "--tag", "x")).toMatchObject({ items: [{ key: "a" }], next: null });

  const { stdout: exported } = await runCli(env, ["links", "export"]);
  expect(exported).not.toMatch(/scrypt|sesame/);
  expect(await cli(newEnvironment(), "links", "import", fileOf(exported, "links.csv"))).toMatchObject({
    created: 1,
    rejected: 1,
  });

  const server = await serve(env);
  const form = { method: "POST", body: "password=open+sesame", redirect: "manual", headers: { "user-agent": BROWSER } };
  expect((await fetch(`${server.url}/b`, form)).status).toBe(302);
  const german = async () => (await visit(server.url, "a", { "accept-language": "de" })).location;
  expect(await german()).toBe("https://a.example/de");
  expect(
    await links("update", "a", "--rules", "", "--url", "https://b.example/", "--expires-at", "", "--owner", "ada"),
  ).toMatchObject({
    rules: [],
    expiresAt: null,
    owner: "ada",
    tags: ["x", "y"],
  });
  await expect.poll(german, EVENTUALLY).toBe("https://b.example/");
  expect(await links("create", "https://b.example/", "--owner", "ada", "--find-existing")).toMatchObject({
    key: "a",
    existing: true,
  });
  expect(await links("delete", "a", "none", "b")).toMatchObject({
    status: 1,
    items: { length: 2 },
    rejected: [{ index: 1 }],
  });
  expect(await links("get", "a")).toMatchObject({ status: 2, error: { code: "link-deleted" } });
  expect((await server.kill("SIGTERM")).stderr).not.toMatch(/scrypt|sesame/);
});

test("what happens with no server is sent to a webhook once one runs, and through its kill", async () => {
  const env = newEnvironment({ TALLYHOUSE_WEBHOOK_ALLOW: "loopback" });
  const receiver = await openReceiver(() => {});
  const webhooks = (...args) => cli(env, "webhooks", ...args);
  const { id, secret } = await webhooks(
    "create",
    receiver.url,
    "--events",
    "link.created,count.reached",
    "--threshold",
    "like=1@post:1",
  );
  receiver.secret = secret;
  await cli(env, "links", "create", "https://a.example/");
  await cli(env, "ingest", fileOf([{ type: "like", subject: "post:1", actor: "u1" }]));
  await webhooks("test", id);
  const first = await serve(env);
  await expect.poll(() => receiver.requests.length, EVENTUALLY).toBeGreaterThan(0);
  await first.kill();

  receiver.answer = () => 200;
  const second = await serve(env);
  const types = () =>
    receiver
      .distinct()
      .map(({ type }) => type)
      .sort();
  await expect.poll(types, EVENTUALLY).toEqual(["count.reached", "link.created", "webhook.test"]);
  await expect
    .poll(() => webhooks("list"), EVENTUALLY)
    .toMatchObject({ items: [{ id, waiting: 0, failed: 0, gapAt: null }] });
  expect((await webhooks("deliveries", id)).items[0]).toMatchObject({ status: "delivered" });
  await webhooks("delete", id);
  expect(await webhooks("test", id)).toMatchObject({ status: 2, error: { code: "no-such-webhook" } });
  expect(await second.kill("SIGTERM")).toMatchObject({ status: 0 });
});
