import type { Topic } from "../../schemas/avro.ts";

export interface SchemaRegistry {
  /** The id of this schema, the same each time. Halts if it cannot read what the topic's latest schema wrote. */
  register(topic: Topic, schema: string): Promise<number>;
  /** Undefined if the registry answers that it has no such id. */
  schema(id: number): Promise<string | undefined>;
}
