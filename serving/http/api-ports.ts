import type { Calendar } from "../../core/calendar.ts";
import type { Logger } from "../../core/ports/logger.ts";
import type { Producer } from "../../producers/producer.ts";
import type { ApiKey, Directory } from "../directory.ts";
import type { MergedRows, ReadPorts } from "../merged-rows.ts";

export interface ApiPorts extends ReadPorts {
  producer: Producer;
  directory: Directory;
  rows: MergedRows;
  calendar: Calendar;
  now: () => number;
  logger: Logger;
}

declare module "fastify" {
  interface FastifyRequest {
    /** Set on every route under `/v1`. */
    apiKey: ApiKey;
  }
}
