import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Environment } from "../../../app/settings/variables.ts";
import { topicName } from "../../../infra/kafka/topic-names.ts";
import { fetchJars } from "../../stack/jars.ts";
import { checkTotals } from "../check-counts.ts";
import type { Figures } from "../rounds.ts";
import type { Expected } from "../traffic.ts";

const PROGRAM = fileURLToPath(new URL("StreamsCount.java", import.meta.url));
const LIMITS = { timeout: 30 * 60_000, maxBuffer: 2 ** 26 };

/** `count()` over the installation's own topic, exactly once, on two threads. */
export async function countWithStreams(
  env: Environment,
  { events, expected, commitMs }: { events: number; expected: Expected; commitMs: number },
): Promise<Figures> {
  const { TALLYHOUSE_NAMESPACE: namespace = "", TALLYHOUSE_DATA_DIR: dir = "" } = env;
  const settings = Object.entries({
    "application.id": `${namespace}-streams-${commitMs}`,
    "bootstrap.servers": env.TALLYHOUSE_KAFKA_BROKERS,
    "state.dir": join(dir, "streams"),
    "processing.guarantee": "exactly_once_v2",
    "commit.interval.ms": commitMs,
    "num.stream.threads": 2,
  }).map((setting) => setting.join("="));
  const java = [
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
    "-cp",
    join(await fetchJars("streams", () => {}), "*"),
  ];
  const args = [...java, PROGRAM, topicName(namespace, "activity"), String(events), ...settings];
  const [seconds, ...lines] = (await promisify(execFile)("java", args, LIMITS)).stdout.trim().split("\n");
  const totals = lines.map((line) => line.split("\t"));
  checkTotals(
    "Kafka Streams",
    totals.map(([subject = "", count]) => [subject, Number(count)]),
    expected,
  );
  return { perSecond: events / Number(seconds) };
}
