import { get } from "node:http";
import { expect, onTestFinished } from "vitest";
import { runServer } from "../../app/server/run-server.ts";
import { readEdgeSettings } from "../../app/settings/edge-settings.ts";
import { Variables } from "../../app/settings/variables.ts";
import { createApiKey } from "../../core/access/api-keys.ts";
import { checkAgainstDocument } from "./conformance.ts";
import { openWorld } from "./world.ts";

export const BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
export const TARGET = "https://a.example/";

/** A server in this process, with a client for the user `test`. Settings are named without their prefix. */
export async function openApi({ roles = ["api", "processor"], settings = {}, world } = {}) {
  checkAgainstDocument();
  world ??= await openWorld({ partitions: 2 });
  const env = Object.fromEntries(Object.entries(settings).map(([name, value]) => [`TALLYHOUSE_${name}`, value]));
  const edge = await readEdgeSettings(new Variables(env));
  const server = await runServer(world.installation, { roles, host: "127.0.0.1", port: 0, edge, cores: 1 });
  onTestFinished(() => server.stop());
  const as = async (request) => clientOf(server.url, (await createApiKey(world.installation, request)).key);
  const client = await as({ name: "test" });
  // Or a test that cuts history off before its first call would race the edge's own refresh.
  await world.installation.directory.refresh();
  return { world, url: server.url, stop: server.stop, as, ...client };
}

export function clientOf(url, key) {
  const raw = (method, path, body, headers = {}) =>
    fetch(`${url}${path}`, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { authorization: `Bearer ${key}`, ...headers },
    });
  async function send(...request) {
    const reply = await raw(...request);
    if (!reply.ok) expect(reply.headers.get("content-type")).toMatch(/^application\/problem\+json/);
    return { ...(await reply.json()), status: reply.status };
  }
  const call = (path, body, headers) => send(body === undefined ? "GET" : "POST", path, body, headers);
  return {
    key,
    raw,
    send,
    call,
    post: (body, headers) => call("/v1/events", body, headers),
    shorten: (fields, headers) => call("/v1/links", { url: TARGET, ...fields }, headers),
    visit: (path, headers, method) => visit(url, path, headers, method),
  };
}

/** Sends the path as it is, and follows nothing. */
export function visit(url, path, headers = {}, method = "GET") {
  const { hostname, port } = new URL(url);
  return new Promise((resolve, reject) => {
    const options = { hostname, port, path: `/${path}`, method, headers: { "user-agent": BROWSER, ...headers } };
    get(options, (reply) => resolve({ ...reply.resume().headers, status: reply.statusCode })).on("error", reject);
  });
}
