import { execFile } from "node:child_process";
import { readdir } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { fetchJars } from "../../tools/stack/jars.ts";

/** Longer than the Kafka client's own wait for a topic, whose error says more. */
const TIMEOUT_MS = 120_000;
/** Kafka comes without Avro, which HBase's jars include. */
const LIBRARIES = {
  kafka: /^(kafka-clients|jackson-(core|databind|annotations)|slf4j-api|lz4-java|snappy-java|zstd-jni)-/,
  hbase: /^avro-/,
};

/** Runs the sample of docs/producers.md, and resolves once Kafka has acknowledged every click. */
export async function sendClicksFromJava(env, clicks: { id: string; subject: string }[], ...kafkaSettings: string[]) {
  const jars = [];
  for (const [server, wanted] of Object.entries(LIBRARIES)) {
    const folder = await fetchJars(server, () => {});
    jars.push(...(await readdir(folder)).filter((jar) => wanted.test(jar)).map((jar) => join(folder, jar)));
  }
  const options = ["-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars.join(delimiter)];
  const run = promisify(execFile)("java", [...options, "examples/SendClicks.java", ...kafkaSettings], {
    env: { ...process.env, ...env },
    timeout: TIMEOUT_MS,
  });
  run.child.stdin.on("error", () => {}).end(clicks.map(({ id, subject }) => `${id}\t${subject}\n`).join(""));
  await run;
}
