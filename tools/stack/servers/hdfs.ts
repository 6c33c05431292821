import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { fetchJars } from "../jars.ts";
import type { Ports } from "../port-names.ts";
import { runToEnd } from "../run-to-end.ts";
import { CHECK_TIMEOUT_MS, LOOPBACK, type Server, type Site } from "../server.ts";
import { checkHttpOk } from "./http-check.ts";
import { javaCommand } from "./java-command.ts";

const HEAP_MB = 256;
const FORMAT_TIMEOUT_MS = 120_000;
const NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode";
const DATA_NODE = "org.apache.hadoop.hdfs.server.datanode.DataNode";
const LOGGING = `log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
`;

/** The superuser. */
export const HDFS_USER = "tallyhouse";
/** Entries in one page of a listing: few, so that paging is always in use. */
export const HDFS_PAGE_SIZE = 10;

const webHdfsHost = (ports: Ports): string => `${LOOPBACK}:${ports.nameNodeHttp}`;

export const nameNode: Server = {
  ports: ["nameNodeHttp", "nameNode"],

  async prepare(site, token) {
    const args = [...(await configure(site)), NAME_NODE];
    if (!existsSync(join(site.home, "data", "dfs", "name", "current", "VERSION"))) {
      await runToEnd(javaCommand({ heapMb: HEAP_MB, token }, [...args, "-format", "-force"]), {
        cwd: site.home,
        timeoutMs: FORMAT_TIMEOUT_MS,
        failure: `The name node could not format its storage in ${site.home}.`,
      });
    }
    return javaCommand({ heapMb: HEAP_MB, token }, args);
  },

  check: ({ ports }) => checkHttpOk(`http://${webHdfsHost(ports)}/webhdfs/v1/?op=GETFILESTATUS`),
};

export const dataNode: Server = {
  ports: ["dataNodeHttp", "dataNode", "dataNodeIpc"],

  async prepare(site, token) {
    return javaCommand({ heapMb: HEAP_MB, token }, [...(await configure(site)), DATA_NODE]);
  },

  /** The name node redirects a write only once a data node has reported to it. */
  async check({ ports }) {
    const url = `http://${webHdfsHost(ports)}/webhdfs/v1/ready?op=CREATE&noredirect=true&user.name=${HDFS_USER}`;
    const reply = await fetch(url, { method: "PUT", signal: AbortSignal.timeout(CHECK_TIMEOUT_MS) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`a write was answered with ${reply.status} ${text}`);
  },
};

/** Gives the arguments to `java` that come before the main class. */
async function configure({ home, ports, report }: Site): Promise<string[]> {
  // The jars lack the web pages, and neither node starts without their folders.
  for (const app of ["hdfs", "datanode", "static"])
    await mkdir(join(home, "conf", "webapps", app), { recursive: true });
  const properties = Object.entries(settings(ports)).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  await writeFile(join(home, "conf", "hdfs-site.xml"), `<configuration>\n${properties.join("\n")}\n</configuration>\n`);
  await writeFile(join(home, "conf", "log4j.properties"), LOGGING);
  return [
    "-XX:TieredStopAtLevel=1",
    // For the old JAXB in WebHDFS.
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    `-DHADOOP_USER_NAME=${HDFS_USER}`,
    "-cp",
    ["conf", join(await fetchJars("hdfs", report), "*")].join(delimiter),
  ];
}

function settings(ports: Ports): Record<string, string | number> {
  return {
    "fs.defaultFS": `hdfs://${LOOPBACK}:${ports.nameNode}`,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Hadoop fills it in from the system property.
    "hadoop.tmp.dir": "${user.dir}/data",
    "dfs.namenode.http-address": webHdfsHost(ports),
    "dfs.datanode.hostname": LOOPBACK,
    "dfs.datanode.address": `${LOOPBACK}:${ports.dataNode}`,
    "dfs.datanode.http.address": `${LOOPBACK}:${ports.dataNodeHttp}`,
    "dfs.datanode.ipc.address": `${LOOPBACK}:${ports.dataNodeIpc}`,
    "dfs.replication": 1,
    "dfs.ls.limit": HDFS_PAGE_SIZE,
    "dfs.namenode.safemode.extension": 0,
    // Otherwise closing a file waits 400 ms whenever the name node has not yet heard of its last block.
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,
    "dfs.client.block.write.locateFollowingBlock.retries": 10,
  };
}
