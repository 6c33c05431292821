import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import kafkajs from "kafkajs";
import { fetchJars } from "../jars.ts";
import type { Node, Ports } from "../port-names.ts";
import { runToEnd } from "../run-to-end.ts";
import { CHECK_TIMEOUT_MS, LOOPBACK, type Server } from "../server.ts";
import { javaCommand } from "./java-command.ts";

const HEAP_MB = 512;
const FORMAT_TIMEOUT_MS = 120_000;
const SETTINGS_FILE = "server.properties";

export const kafkaBroker = (ports: Ports, node: Node): string => `${LOOPBACK}:${ports[`kafka${node}`]}`;

/** One of `all`, each of which is both a broker and a controller. */
export const kafkaNode = (node: Node, all: readonly Node[]): Server => ({
  ports: [`kafka${node}`, `kafkaController${node}`],

  async prepare({ home, ports, report }, token) {
    const classPath = ["-cp", join(await fetchJars("kafka", report), "*")];
    await writeFile(join(home, SETTINGS_FILE), settings(ports, node, all));
    if (!existsSync(join(home, "data", "meta.properties"))) await formatStorage(home, classPath, ports);
    const logging = ["defaultLogLevel=warn", "showDateTime=true", "dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS"];
    return javaCommand({ heapMb: HEAP_MB, token }, [
      ...logging.map((option) => `-Dorg.slf4j.simpleLogger.${option}`),
      ...classPath,
      "kafka.Kafka",
      SETTINGS_FILE,
    ]);
  },

  async check({ ports }) {
    const admin = new kafkajs.Kafka({
      brokers: [kafkaBroker(ports, node)],
      logLevel: kafkajs.logLevel.NOTHING,
      connectionTimeout: CHECK_TIMEOUT_MS,
      requestTimeout: CHECK_TIMEOUT_MS,
      retry: { retries: 0 },
    }).admin({ retry: { retries: 0 } });
    try {
      await admin.connect();
      await admin.describeCluster();
      // Consumers need a group coordinator, which Kafka sets up only when it is first asked for one.
      await admin.describeGroups(["stack-readiness"]);
    } finally {
      await admin.disconnect();
    }
  },
});

function formatStorage(home: string, classPath: string[], ports: Ports): Promise<void> {
  // The nodes of a cluster must agree on its id, and the ports are what they share.
  const id = createHash("sha256").update(JSON.stringify(ports)).digest().toString("base64url", 0, 16);
  const format = ["format", `--cluster-id=${id}`, `--config=${SETTINGS_FILE}`];
  return runToEnd(
    { program: "java", args: [...classPath, "kafka.tools.StorageTool", ...format] },
    { cwd: home, timeoutMs: FORMAT_TIMEOUT_MS, failure: `kafka could not format its storage in ${home}.` },
  );
}

function settings(ports: Ports, node: Node, all: readonly Node[]): string {
  const controller = (of: Node): string => `${LOOPBACK}:${ports[`kafkaController${of}`]}`;
  return `# Rewritten at every start.
node.id=${node || 1}
process.roles=broker,controller
listeners=PLAINTEXT://${kafkaBroker(ports, node)},CONTROLLER://${controller(node)}
advertised.listeners=PLAINTEXT://${kafkaBroker(ports, node)}
controller.listener.names=CONTROLLER
controller.quorum.voters=${all.map((each) => `${each || 1}@${controller(each)}`).join(",")}
log.dirs=data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=${all.length}
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
# The default would take a quarter of the heap.
log.cleaner.dedupe.buffer.size=16777216
`;
}
