import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { fetchJars } from "../../tools/stack/jars.ts";
import { killServer, startServer } from "../../tools/stack/lifecycle.ts";
import { rememberedPorts } from "../../tools/stack/ports.ts";
import { runToEnd } from "../../tools/stack/run-to-end.ts";
import { kafkaNode } from "../../tools/stack/servers/kafka.ts";
import { redisServer } from "../../tools/stack/servers/redis.ts";
import { openStack } from "../../tools/stack/stack.ts";
import { makeCertificates } from "./certificates.ts";

const kafka = kafkaNode("", [""]);
const redis = redisServer(["redis"]);

/**
 * The four servers behind TLS from a private authority, each with a password. Kafka and Redis speak it themselves, and
 * nginx speaks it for the other two. Redis also asks for a client's certificate.
 */
export async function startSecuredStack(dir, atEnd) {
  const stack = await openStack(dir);
  const { ports } = stack;
  const tlsPorts = await rememberedPorts(join(dir, "tls"), ["kafka", "redis", "registry", "hbaseGateway"]);
  const file = makeCertificates(join(dir, "tls"));
  // With characters that a URL must escape.
  const password = `${randomBytes(9).toString("hex")}@/%:`;
  const site = { ports, tlsPorts, file, password };
  const instances = Object.entries({ kafka: securedKafka(site), redis: securedRedis(site), nginx: nginx(site) }).map(
    ([name, server]) => ({
      name,
      server,
      home: join(dir, name),
      ports: name === "nginx" ? tlsPorts : ports,
      report() {},
    }),
  );
  atEnd(() => Promise.all([stack.kill(["registry", "hbase", "hbase-gateway"]), ...instances.map(killServer)]));
  const starts = [stack.start(["registry", "hbase", "hbase-gateway"]), ...instances.map(startServer)];
  await Promise.allSettled(starts);
  await Promise.all(starts);
  await addScramUser(site);

  const user = `app:${encodeURIComponent(password)}`;
  const settings = {
    TALLYHOUSE_KAFKA_BROKERS: `127.0.0.1:${tlsPorts.kafka}`,
    TALLYHOUSE_KAFKA_TLS: "true",
    TALLYHOUSE_KAFKA_SASL: "scram-sha-512",
    TALLYHOUSE_KAFKA_USERNAME: "app",
    TALLYHOUSE_KAFKA_PASSWORD: password,
    TALLYHOUSE_SCHEMA_REGISTRY_URL: `https://${user}@127.0.0.1:${tlsPorts.registry}/apis/ccompat/v6`,
    TALLYHOUSE_REDIS_URL: `rediss://${user}@127.0.0.1:${tlsPorts.redis}`,
    TALLYHOUSE_HBASE_URL: `https://${user}@127.0.0.1:${tlsPorts.hbaseGateway}`,
    TALLYHOUSE_TLS_CA_FILE: file("ca.crt"),
    TALLYHOUSE_TLS_CERT_FILE: file("client.crt"),
    TALLYHOUSE_TLS_KEY_FILE: file("client.key"),
  };
  return { settings, file, password, open: stack.settings };
}

/** The open listener stays, for the brokers themselves. Later lines of the file replace earlier ones. */
function securedKafka({ ports, tlsPorts, file, password }) {
  const clients = `PLAINTEXT://127.0.0.1:${ports.kafka},SASL_SSL://127.0.0.1:${tlsPorts.kafka}`;
  const login = (mechanism, module, options = "") =>
    `listener.name.sasl_ssl.${mechanism}.sasl.jaas.config=org.apache.kafka.common.security.${module} required ${options};`;
  const settings = `listeners=${clients},CONTROLLER://127.0.0.1:${ports.kafkaController}
advertised.listeners=${clients}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=${file("server.pem")}
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
${login("plain", "plain.PlainLoginModule", `user_app="${password}"`)}
${login("scram-sha-256", "scram.ScramLoginModule")}
${login("scram-sha-512", "scram.ScramLoginModule")}
`;
  async function prepare(site, token) {
    const command = await kafka.prepare(site, token);
    appendFileSync(join(site.home, "server.properties"), settings);
    return command;
  }
  return { ...kafka, prepare };
}

async function addScramUser({ ports, password }) {
  const java = ["-cp", join(await fetchJars("kafka", () => {}), "*"), "org.apache.kafka.tools.ConfigCommand"];
  for (const mechanism of ["SCRAM-SHA-256", "SCRAM-SHA-512"]) {
    const change = ["--alter", "--user", "app", "--add-config", `${mechanism}=[password=${password}]`];
    await runToEnd(
      { program: "java", args: [...java, "--bootstrap-server", `127.0.0.1:${ports.kafka}`, ...change] },
      { timeoutMs: 120_000, failure: "Kafka did not take the user." },
    );
  }
}

function securedRedis({ tlsPorts, file, password }) {
  const settings = [
    ["--tls-port", String(tlsPorts.redis)],
    ["--tls-cert-file", file("server.crt")],
    ["--tls-key-file", file("server.key")],
    ["--tls-ca-cert-file", file("ca.crt")],
    ["--requirepass", password],
    ["--user", "app", "on", `>${password}`, "~*", "&*", "+@all"],
  ];
  async function prepare(site, token) {
    const { program, args } = await redis.prepare(site, token);
    return { program, args: [...args, ...settings.flat()] };
  }
  return { ...redis, prepare, check: () => checkListening(tlsPorts.redis) };
}

function nginx({ ports, tlsPorts, file, password }) {
  const proxy = (name) => `server {
    listen 127.0.0.1:${tlsPorts[name]} ssl;
    location / { proxy_pass http://127.0.0.1:${ports[name]}; }
  }`;
  const settings = `daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path temp;`).join(" ")}
  ssl_certificate ${file("server.crt")};
  ssl_certificate_key ${file("server.key")};
  auth_basic tallyhouse;
  auth_basic_user_file users;
  large_client_header_buffers 4 64k;
  client_max_body_size 0;
  ${proxy("registry")}
  ${proxy("hbaseGateway")}
}`;
  async function prepare({ home }, token) {
    mkdirSync(join(home, "temp"));
    writeFileSync(join(home, "users"), `app:${execFileSync("openssl", ["passwd", "-apr1", password])}`);
    writeFileSync(join(home, `${token}.conf`), settings);
    return { program: "nginx", args: ["-p", home, "-e", "stderr", "-c", `${token}.conf`] };
  }
  return { ports: ["registry", "hbaseGateway"], prepare, check: () => checkListening(tlsPorts.hbaseGateway) };
}

async function checkListening(port) {
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
}
