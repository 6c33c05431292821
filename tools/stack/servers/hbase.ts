import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { fetchJars } from "../jars.ts";
import type { Node, Ports } from "../port-names.ts";
import { LOOPBACK, type Report, type Server } from "../server.ts";
import { readLog } from "../server-log.ts";
import { checkHttpOk } from "./http-check.ts";
import { javaCommand } from "./java-command.ts";

const HBASE_HEAP_MB = 1024;
const GATEWAY_HEAP_MB = 512;
const CONF_DIR = fileURLToPath(new URL("../hbase-conf", import.meta.url));

export const gatewayUrl = (ports: Ports, node: Node): string => `http://${LOOPBACK}:${ports[`hbaseGateway${node}`]}`;

/** The arguments to `java` that any program needs to use the HBase behind `zookeeperPort`. */
export async function hbaseJavaArgs(zookeeperPort: number, report: Report = () => {}): Promise<string[]> {
  const classPath = [CONF_DIR, join(await fetchJars("hbase", report), "*")].join(delimiter);
  return [`@${join(CONF_DIR, "jvm.options")}`, `-Dstack.zookeeper.port=${zookeeperPort}`, "-cp", classPath];
}

/** The master, one region server and ZooKeeper, in one process. */
export const hbase: Server = {
  ports: ["zookeeper", "hbaseMaster", "hbaseRegionServer"],

  async prepare({ ports, report }, token) {
    return javaCommand({ heapMb: HBASE_HEAP_MB, token }, [
      ...(await hbaseJavaArgs(ports.zookeeper, report)),
      `-Dstack.master.port=${ports.hbaseMaster}`,
      `-Dstack.regionserver.port=${ports.hbaseRegionServer}`,
      "org.apache.hadoop.hbase.master.HMaster",
      "start",
    ]);
  },

  async check({ home }) {
    // Its ports open long before it can serve, and without the gateway it speaks only its own RPC.
    if (!readLog(home).includes("Master has completed initialization")) throw new Error("the master is initialising");
  },
};

export const hbaseGateway = (node: Node): Server => ({
  ports: [`hbaseGateway${node}`],

  async prepare({ ports, report }, token) {
    return javaCommand({ heapMb: GATEWAY_HEAP_MB, token }, [
      ...(await hbaseJavaArgs(ports.zookeeper, report)),
      `-Dstack.gateway.host=${LOOPBACK}`,
      `-Dstack.gateway.port=${ports[`hbaseGateway${node}`]}`,
      "org.apache.hadoop.hbase.rest.RESTServer",
      "start",
    ]);
  },

  check: ({ ports }) => checkHttpOk(`${gatewayUrl(ports, node)}/version/rest`),
});

/** Lists the tables, which needs the master, and reads a row that every HBase has, which needs the region server. */
export async function checkGatewayReachesHbase(url: string): Promise<void> {
  await checkHttpOk(`${url}/`);
  await checkHttpOk(`${url}/hbase:namespace/default`);
}
