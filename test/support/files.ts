import { readFileSync } from "node:fs";
import { ingestPortsOf } from "../../app/files/ingest-ports.ts";
import { pastClicksOf } from "../../batch/audit/past-clicks.ts";
import { BUILT_IN_METRICS, eventTypes } from "../../core/counts/metrics.ts";
import { EventReader } from "../../producers/files/event-reader.ts";
import { ingest } from "../../producers/files/ingest.ts";
import { FilePass } from "../../producers/files/read-file.ts";
import { Blocklist } from "../../serving/links/blocklist.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { USUAL_SCHEMES } from "../../serving/links/target.ts";

export const NOW = Date.parse("2024-03-05T12:00:00Z");
export const sample = (name) => readFileSync(`docs/samples/${name}`);

export async function* inChunks(content, size = 65_536) {
  const bytes = Buffer.from(content);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

export const sourceOf = (content, size) => ({ bytes: inChunks(content, size), reopen: () => inChunks(content, size) });

/** Each row's line and reading, with no store involved. */
export async function readingsOf(newReader, { bytes, ...source }) {
  const pass = new FilePass(newReader, source);
  const readings = [];
  for await (const { row, reading } of pass.readings(bytes)) readings.push({ line: row.number, ...reading });
  return { readings, reader: pass.reader };
}

export function readEvents(source, options = {}) {
  const ports = { workspace: "default", types: eventTypes(BUILT_IN_METRICS), timeZone: "UTC", now: () => NOW };
  return readingsOf(() => new EventReader(ports, options), source);
}

export const ingestPorts = ({ installation }) => ({ ...ingestPortsOf(installation, "default"), timeZone: "UTC" });

export function ingestInto(world, content, options = {}) {
  return ingest(ingestPorts(world), { ...sourceOf(content), alwaysNew: false, onRejected() {}, ...options });
}

export const POLICY = {
  publicUrl: "",
  blocklist: new Blocklist(["blocked.example"]),
  schemes: USUAL_SCHEMES,
  viewerSecret: Buffer.alloc(32),
  isDomain: () => false,
};

export const importPorts = ({ installation }, workspace = "default") => ({
  ...installation,
  workspace,
  links: new LinkResolver(installation),
  policy: POLICY,
  timeZone: "UTC",
  pastClicks: pastClicksOf(installation, workspace),
});

/** For reading links with no store involved. */
export const LINK_PORTS = {
  workspace: "default",
  policy: POLICY,
  directory: { domain() {} },
  timeZone: "UTC",
  now: () => NOW,
};
