import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, inject, onTestFinished } from "vitest";
import { openGroup } from "../../tools/stack/group.ts";
import { LOOPBACK } from "../../tools/stack/server.ts";
import { dataNode, HDFS_USER, nameNode } from "../../tools/stack/servers/hdfs.ts";
import { S3_BUCKET, S3_KEYS, seaweedfs } from "../../tools/stack/servers/seaweedfs.ts";
import { tempDir } from "./environment.ts";

const SERVERS = { s3: { seaweedfs }, webhdfs: { nameNode, dataNode } };

/** Runs them for one file's tests. */
export async function useArchiveServers(wanted = Object.keys(SERVERS)) {
  const kinds = inject("archiveServers").filter((kind) => wanted.includes(kind));
  const servers = Object.assign({}, ...kinds.map((kind) => SERVERS[kind]));
  const group = kinds.length > 0 ? await openGroup(tempDir(afterAll), servers, () => {}) : undefined;
  beforeAll(() => group?.start());
  afterAll(() => group?.reset());
  const portOf = (kind) => group.ports[kind === "s3" ? "s3" : "nameNodeHttp"];

  /** The variables for an archive that no other test shares. `port` is for a relay. */
  function newArchive(kind, port = kind !== "folder" && portOf(kind)) {
    const path = `tests/an archive=${randomBytes(5).toString("hex")}`;
    if (kind === "folder") return { TALLYHOUSE_ARCHIVE: `${tempDir()}/${path}` };
    if (kind === "webhdfs") return { TALLYHOUSE_ARCHIVE: `webhdfs://${HDFS_USER}@${LOOPBACK}:${port}/${path}` };
    return {
      TALLYHOUSE_ARCHIVE: `s3://${S3_BUCKET}/${path}`,
      TALLYHOUSE_S3_ENDPOINT: `http://${LOOPBACK}:${port}`,
      TALLYHOUSE_S3_ACCESS_KEY_ID: S3_KEYS.accessKeyId,
      TALLYHOUSE_S3_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey,
    };
  }
  return { kinds, portOf, newArchive };
}

/** Passes bytes to a real server, and notes each request's first line. It can lose a reply, or drop every connection. */
export async function openRelay(port) {
  const relay = { port: 0, requests: [], loseReplyTo: undefined, isCut: false };
  const sockets = new Set();
  const listener = createServer((client) => {
    const server = connect(port, LOOPBACK);
    const drop = () => [client, server].map((socket) => socket.destroy());
    for (const socket of [client, server]) sockets.add(socket.on("error", drop));
    let losesReply = false;
    client.on("close", drop).on("data", (bytes) => {
      if (relay.isCut) return drop();
      const [line] = /^[A-Z]+ \S+(?= HTTP)/.exec(bytes.toString("latin1")) ?? [];
      if (line) relay.requests.push(line);
      if (line && relay.loseReplyTo?.test(line)) [losesReply, relay.loseReplyTo] = [true, undefined];
      server.write(bytes);
    });
    server.on("end", () => client.end()).on("data", (bytes) => (losesReply ? drop() : client.write(bytes)));
  }).listen(0, LOOPBACK);
  await once(listener, "listening");
  onTestFinished(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(relay, { port: listener.address().port });
}
