import { z } from "zod";
import { metricProblem, nameProblem } from "./text.ts";

/** The fields of `command.v1.avsc`. */
export interface Command {
  id: string;
  time: number;
  action: string;
  entity: string;
  key: string;
  body: string;
}

export const ENTITY_BODIES = {
  installation: z.object({ timeZone: z.string(), partitions: z.int().positive() }),
  metric: z.object({ kind: z.enum(["tally", "toggle"]) }),
  "api-key": z.object({ name: z.string(), admin: z.boolean() }),
};

export type Entity = keyof typeof ENTITY_BODIES;
export type EntityBody<E extends Entity> = z.infer<(typeof ENTITY_BODIES)[E]>;

/** There is one installation, under this key. An API key is stored under its hash, a metric under its name. */
export const INSTALLATION_KEY = "this";

export function isKnownEntity(entity: string): entity is Entity {
  return Object.hasOwn(ENTITY_BODIES, entity);
}

export function commandProblem(command: Command): string | undefined {
  for (const field of ["id", "action", "entity", "key"] as const) {
    const problem = nameProblem(command[field]);
    if (problem) return `${field} ${problem}`;
  }
  if (command.time < 0) return "time is before 1970";
  if (command.entity === "metric" && metricProblem(command.key)) return `key ${metricProblem(command.key)}`;
  try {
    const body: unknown = JSON.parse(command.body);
    if (!isKnownEntity(command.entity) || command.action !== "create") return undefined;
    return ENTITY_BODIES[command.entity].safeParse(body).success ? undefined : `body is not a ${command.entity}`;
  } catch {
    return "body is not JSON";
  }
}
