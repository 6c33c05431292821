import { z } from "zod";
import { LINK_COMMANDS } from "./links/link.ts";
import type { Position } from "./log/position.ts";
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

export interface PlacedCommand {
  command: Command;
  position: Position;
}

export const SCOPES = ["events", "links", "read", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** The catalog: the few things that every process keeps in memory. */
export const ENTITY_BODIES = {
  installation: z.object({ timeZone: z.string(), partitions: z.int().positive() }),
  metric: z.object({ kind: z.enum(["tally", "toggle"]) }),
  "api-key": z.object({
    name: z.string(),
    user: z.string(),
    scopes: z.array(z.enum(SCOPES)),
    /** Null for the installation's defaults. */
    requestsPerMinute: z.int().nullable(),
    linksPerDay: z.int().nullable(),
  }),
};

export type Entity = keyof typeof ENTITY_BODIES;
export type EntityBody<E extends Entity> = z.infer<(typeof ENTITY_BODIES)[E]>;

/** There is one installation, under this key. An API key is stored under its hash, a metric under its name. */
export const INSTALLATION_KEY = "this";

const COMMAND_BODIES = new Map<string, z.ZodType>([
  ...Object.entries(ENTITY_BODIES).map(([entity, body]) => [`create ${entity}`, body] as const),
  ["delete api-key", z.object({})],
  ...Object.entries(LINK_COMMANDS).map(([action, body]) => [`${action} link`, body] as const),
]);

export function isKnownCommand({ action, entity }: Command): boolean {
  return COMMAND_BODIES.has(`${action} ${entity}`);
}

export function commandProblem(command: Command): string | undefined {
  for (const field of ["id", "action", "entity", "key"] as const) {
    const problem = nameProblem(command[field]);
    if (problem) return `${field} ${problem}`;
  }
  if (command.time < 0) return "time is before 1970";
  if (command.entity === "metric" && metricProblem(command.key)) return `key ${metricProblem(command.key)}`;
  const kind = `${command.action} ${command.entity}`;
  try {
    const body: unknown = JSON.parse(command.body);
    return COMMAND_BODIES.get(kind)?.safeParse(body).success === false ? `body is not for "${kind}"` : undefined;
  } catch {
    return "body is not JSON";
  }
}
