import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { fetchJars } from "../jars.ts";
import type { Ports } from "../port-names.ts";
import { LOOPBACK, type Server } from "../server.ts";
import { checkHttpOk } from "./http-check.ts";
import { javaCommand } from "./java-command.ts";

const HEAP_MB = 256;

/** Where Apicurio serves Confluent's API. */
export const registryUrl = (ports: Ports): string => `http://${LOOPBACK}:${ports.registry}/apis/ccompat/v6`;

export const registry: Server = {
  ports: ["registry"],

  async prepare({ ports, report }, token) {
    const jars = await fetchJars("registry", report);
    const runner = (await readdir(jars)).find((file) => file.endsWith("-runner.jar"));
    if (!runner) throw new Error(`registry has no runner jar in ${jars}. Delete that folder and start again.`);
    return javaCommand({ heapMb: HEAP_MB, token }, [
      // It is asked little, so the optimising compiler would only slow the other servers' start.
      "-XX:TieredStopAtLevel=1",
      `-Dquarkus.http.host=${LOOPBACK}`,
      `-Dquarkus.http.port=${ports.registry}`,
      // With H2's default write delay, a crash could forget a schema whose id is already in Kafka.
      "-Dquarkus.datasource.jdbc.url=jdbc:h2:file:./data/registry;WRITE_DELAY=0",
      "-jar",
      join(jars, runner),
    ]);
  },

  check: ({ ports }) => checkHttpOk(`${registryUrl(ports)}/subjects`),
};
