import { Halt } from "../../core/errors.ts";
import type { SchemaRegistry } from "../../core/ports/schema-registry.ts";
import type { Topic } from "../../schemas/avro.ts";
import { HttpClient } from "../http-client.ts";
import { topicName } from "./topic-names.ts";

const DEADLINE_MS = 10_000;

/** Two calls of Confluent's registry API, both of which Apicurio has too. */
export class ConfluentRegistry implements SchemaRegistry {
  private readonly http: HttpClient;
  private readonly namespace: string;

  constructor(url: string, namespace: string) {
    this.http = new HttpClient({
      name: "The schema registry",
      address: url,
      setting: "TALLYHOUSE_SCHEMA_REGISTRY_URL",
    });
    this.namespace = namespace;
  }

  async register(topic: Topic, schema: string): Promise<number> {
    const subject = `${topicName(this.namespace, topic)}-value`;
    const path = `/subjects/${subject}/versions`;
    const reply = await this.http.call({
      method: "POST",
      path,
      body: { schema },
      withinMs: DEADLINE_MS,
      expect: [200, 409],
    });
    if (reply.status === 200) return this.http.parse<{ id: number }>(reply).id;
    throw new Halt(
      "schema-refused",
      `The registry refused Tallyhouse's schema for ${subject}: ${reply.text.slice(0, 300)}`,
    );
  }

  async schema(id: number): Promise<string | undefined> {
    // Ids are signed 32-bit numbers there, and a registry fails in other ways on a larger one.
    if (id < 1 || id > 0x7fffffff) return undefined;
    const reply = await this.http.call({
      method: "GET",
      path: `/schemas/ids/${id}`,
      withinMs: DEADLINE_MS,
      expect: [200, 404],
    });
    return reply.status === 404 ? undefined : this.http.parse<{ schema: string }>(reply).schema;
  }

  close(): Promise<void> {
    return this.http.close();
  }
}
