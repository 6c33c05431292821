import { expect, test } from "vitest";
import { readEdgeSettings } from "../../app/settings/edge-settings.ts";
import { Variables } from "../../app/settings/variables.ts";
import { fileOf } from "../support/run-cli.ts";

const read = (name, value) => readEdgeSettings(new Variables({ [`TALLYHOUSE_${name}`]: value }));

test.each([
  ["plain", "bad.example\nbücher.example"],
  ["with comments and wildcards", "# ours\r\n\r\n  *.BAD.example  # why\r\n.xn--bcher-kva.example.\r\n"],
  ["as a hosts file", "0.0.0.0 bad.example\n127.0.0.1\tbücher.example other.example"],
  ["as URLs", 'https://bad.example/page\n"bücher.example",'],
  ["in UTF-16", Buffer.from("\ufeffbad.example\r\nbücher.example\r\n", "utf16le")],
])("a block list is read %s", async (_, content) => {
  const { blocklist } = (await read("BLOCKLIST_FILE", fileOf(content))).policy;
  const hosts = ["bad.example", "a.b.bad.example", "bücher.example", "notbad.example", "example", "127.0.0.1"];
  expect(hosts.filter((host) => blocklist.blocks(new URL(`https://${host}/`)))).toEqual(hosts.slice(0, 3));
});

test.each([
  ["BLOCKLIST_FILE", () => fileOf("a.example\n||b.example^"), 'line 2: "||b.example^" is not a domain'],
  ["BLOCKLIST_FILE", () => "no-such-file", "ENOENT"],
  ["GEOIP_FILE", () => fileOf("text"), "cannot be used"],
  ["TRUSTED_PROXIES", () => "10.0.0.0/8, proxy", "proxy"],
  ["VIEWER_SECRET", () => "short", "32 bytes"],
  ["PUBLIC_URL", () => "sho.rt", "http://"],
  ["PUBLIC_URL", () => "https://sho.rt/?k=", "no query"],
  ["LINK_DAYS", () => "0", "from 1"],
])("a bad %s is named with its cause", async (name, value, cause) => {
  const { message } = await read(name, value()).catch((error) => error);
  expect(message).toContain(`TALLYHOUSE_${name}`);
  expect(message).toContain(cause);
});
