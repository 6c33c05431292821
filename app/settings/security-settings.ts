import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { BadRequest, messageOf } from "../../core/errors.ts";
import { type KafkaSecurity, SASL_MECHANISMS } from "../../infra/kafka/kafka-security.ts";
import { PREFIX, type SettingName } from "./setting-names.ts";
import type { Variables } from "./variables.ts";

/** For every server that is reached over TLS. Undefined if Node's own authorities will do. */
export function readTls(env: Variables): SecureContext | undefined {
  const ca = readPem(env, "TLS_CA_FILE", (pem) => new X509Certificate(pem));
  const cert = readPem(env, "TLS_CERT_FILE", (pem) => new X509Certificate(pem));
  if ((cert === undefined) !== (env.text("TLS_KEY_FILE") === undefined)) {
    throw invalid(`Set both ${PREFIX}TLS_CERT_FILE and ${PREFIX}TLS_KEY_FILE, or neither.`);
  }
  const key = readPem(env, "TLS_KEY_FILE", (pem) => createSecureContext({ cert, key: pem }));
  if (ca === undefined && cert === undefined) return undefined;
  // Beside the public authorities, since some of the four servers may be a provider's.
  return createSecureContext({ ca: ca && [...rootCertificates, ca], cert, key });
}

export function readKafkaSecurity(env: Variables): KafkaSecurity {
  const useTls = env.oneOf("KAFKA_TLS", ["true", "false"]) === "true";
  const mechanism = env.oneOf("KAFKA_SASL", SASL_MECHANISMS);
  const [username, password] = [env.text("KAFKA_USERNAME"), env.secret("KAFKA_PASSWORD")];
  if (mechanism && username && password) return { useTls, sasl: { mechanism, username, password } };
  if (!mechanism && !username && !password) return { useTls, sasl: undefined };
  throw invalid(`Set all of ${PREFIX}KAFKA_SASL, ${PREFIX}KAFKA_USERNAME and ${PREFIX}KAFKA_PASSWORD, or none.`);
}

/** `check` throws at a wrong file, which Node would otherwise take in silence. */
function readPem(env: Variables, name: SettingName, check: (pem: string) => unknown): string | undefined {
  const path = env.text(name);
  if (path === undefined) return undefined;
  // The message of a failed read would repeat it, and it may be a key.
  if (path.includes("-----BEGIN")) throw invalid(`${PREFIX}${name} must be the path of a file, not its content.`);
  try {
    const pem = readFileSync(path, "utf8");
    check(pem);
    return pem;
  } catch (cause) {
    throw invalid(`${PREFIX}${name} cannot be used: ${messageOf(cause)}`);
  }
}

const invalid = (message: string): BadRequest => new BadRequest("invalid-setting", message);
