import { expect, test } from "vitest";
import { catchUpFeeds } from "../../app/catch-up.ts";
import { furnish, openWorkspaces } from "../support/workspaces.ts";

const MARK = "zebra";
const HOST = "go.acme.example";

/** For a route that takes a body. One that is not listed here is sent what its schema requires. */
const BODIES = {
  sendEvents: [
    { type: "click", subject: "post:42" },
    { type: "unlike", subject: "post:42", actor: "u7" },
    { type: "click", subject: `link:${MARK}` },
  ],
  createLinks: { url: "https://b.example/", alias: "sale", domain: HOST },
  editLink: { url: "https://b.example/" },
  createPost: { id: "42", author: "u7", body: "other" },
  editPost: { body: "other", audience: null },
  retract: { where: "true", exposePosts: true },
  erase: { actor: "u7" },
  editLinks: [
    { key: MARK, url: "https://b.example/" },
    { key: "sale", domain: HOST, owner: "u7" },
  ],
  deleteLinks: [{ key: MARK }, { key: "sale", domain: HOST }],
  createWebhook: { url: "http://127.0.0.1:9/", events: ["link.created"] },
  editDomain: { homeUrl: "https://b.example/" },
};

function requestsOf({ paths }, names) {
  function examplesOf(name, schema = {}) {
    if (name in names) return names[name];
    if (schema.enum) return [schema.enum[0]];
    throw new Error(`Say what the victim calls its ${name}.`);
  }
  const filled = (parameters, chosen = {}) => {
    const [first, ...rest] = parameters;
    return first
      ? examplesOf(first.name, first.schema).flatMap((value) => filled(rest, { ...chosen, [first.name]: value }))
      : [chosen];
  };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { operationId, parameters = [], requestBody, security }]) => {
      if (security.length === 0) return [];
      const schema = requestBody?.content["application/json"].schema;
      const required = () =>
        (schema.required ?? []).map((name) => [name, examplesOf(name, schema.properties[name])[0]]);
      const body = schema && (BODIES[operationId] ?? Object.fromEntries(required()));
      const given = parameters.filter(
        (each) => each.in !== "header" && (each.required || (each.in === "query" && each.name in names)),
      );
      const bare = given.filter((each) => each.required);
      return [...filled(bare), ...(bare.length < given.length ? filled(given) : [])].map((values) => {
        const inQuery = given
          .filter((each) => each.in === "query" && each.name in values)
          .map(({ name }) => [name, values[name]]);
        const target = `${path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]))}?${new URLSearchParams(inQuery)}`;
        return { operationId, method: method.toUpperCase(), target, body };
      });
    }),
  );
}

/** Without what moves with the log. A stream gives its first event. */
async function answerTo(client, { method, target, body }, headers) {
  const reply = await client.raw(method, target, body, headers);
  let text;
  if (reply.headers.get("content-type") === "text/event-stream") {
    const reader = reply.body.getReader();
    text = Buffer.from((await reader.read()).value).toString();
    await reader.cancel();
  } else text = await reply.text();
  expect(reply.status, `${method} ${target}: ${text}`).toBeLessThan(500);
  // A refusal quotes a prefix that was sent.
  if (reply.ok || !target.includes("%1F")) expect(text, target).not.toMatch(/\\u001f/i);
  return {
    status: reply.status,
    text: text.replace(
      /"(upTo|reconciledUpTo|unarchived)":(\{[^}]*\}|null)|"files":\[[^\]]*\]|"(fileCount|live)":-?\d+/g,
      "",
    ),
  };
}

test.each([
  ["acme", "intruder"],
  ["default", "intruder"],
  ["acme", "default"],
])("no route reads or changes anything of %s for an administrator of %s", async (victimName, intruderName) => {
  const api = await openWorkspaces();
  const open = (name) => (name === "default" ? api.keyIn(name, { scopes: ["admin"] }) : api.workspace(name));
  const [victim, intruder] = [await open(victimName), await open(intruderName)];
  await api.addDomain(HOST, victimName, { homeUrl: `https://a.example/${MARK}` });
  await furnish(victim, MARK, { clicks: 777, domain: HOST });
  await victim.post({ type: "click", subject: `spam:${MARK}` });
  const { id: retraction } = await victim.call("/v1/retractions", { where: "subject LIKE 'spam:%'", reason: MARK });
  // It is one that nothing here sets off, and its address is refused at each connection.
  const hook = { url: `http://localhost:9/${MARK}`, events: ["count.reached"], thresholds: [{ count: 1e9 }] };
  const { id: webhook } = await victim.call("/v1/webhooks", hook);
  const { run } = await api.operator.call("/v1/runs", {});
  const settle = () => api.world.process().then(() => catchUpFeeds(api.world.installation));
  await settle();

  const requests = requestsOf(await (await fetch(`${api.url}/openapi.json`)).json(), {
    subject: ["post:42", `link:${MARK}`, `link:sale@${HOST}`, `\x1f${victimName}\x1fpost:42`],
    id: ["42", "43", victim.made.id, retraction, run, webhook],
    key: [MARK, "sale", `\x1f${victimName}\x1fsale@${HOST}`],
    name: [victimName],
    confirm: [victimName],
    host: [HOST],
    domain: [HOST],
    toggles: ["likes"],
    member: ["u7"],
    user: ["u7", "u8"],
    other: ["u7"],
    viewer: ["u8"],
    owner: ["test"],
    kind: ["post", "link"],
    where: ["true"],
    actor: ["u7"],
    by: ["referrer"],
  });
  const reads = requests.filter(({ method }) => method === "GET");
  const readAll = async (client) => {
    const answers = [];
    for (const request of reads) answers.push({ ...request, ...(await answerTo(client, request)) });
    return answers;
  };
  const before = await readAll(victim);
  // The walk is worth something only if these names reach the victim's data.
  const told = new Set(before.filter(({ text }) => /zebra|777/.test(text)).map(({ operationId }) => operationId));
  expect([...told]).toEqual(
    expect.arrayContaining([
      "getCounts",
      "listEvents",
      "getPost",
      "getFeed",
      "getLink",
      "getTop",
      "streamCounts",
      "explain",
      "listRetractions",
      "listDomains",
      "listWebhooks",
      "getWebhook",
    ]),
  );

  const writes = requests.filter(({ method }) => method !== "GET");
  for (const request of [...reads, ...writes]) {
    const { text } = await answerTo(intruder, request);
    // It may be told again what it has itself said, and never more.
    expect(text.replaceAll(`link:${MARK}`, ""), `${request.method} ${request.target}`).not.toMatch(/zebra|:777\b/);
    expect((await answerTo(intruder, request, { "tallyhouse-workspace": victimName })).status, request.target).toBe(
      403,
    );
  }
  await settle();
  expect(await readAll(victim)).toEqual(before);
  expect(await victim.visit("sale", { host: HOST }, "HEAD")).toMatchObject({ location: `https://a.example/${MARK}` });
});
