import { z } from "zod";
import type { RecordOf } from "./fields.ts";
import { LINK_COMMANDS, SETTINGS } from "./links/link.ts";
import type { Position } from "./log/position.ts";
import { metricProblem, nameProblem } from "./text.ts";

/** The fields of `command.v1.avsc`, which describes each. */
export const COMMAND_FIELDS = {
  id: { type: "text" },
  time: { type: "time" },
  action: { type: "text" },
  entity: { type: "text" },
  key: { type: "text" },
  body: { type: "text" },
} as const;

export type Command = RecordOf<typeof COMMAND_FIELDS>;

/** Its action without the version. */
export const verbOf = ({ action }: Command): string => action.replace(/\.v\d+$/, "");

export interface PlacedCommand {
  command: Command;
  position: Position;
}

export const SCOPES = ["events", "links", "read", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** The catalog: the few things other than links that commands create. */
export const ENTITY_BODIES = {
  installation: z.strictObject({ timeZone: z.string(), partitions: z.int().positive() }),
  metric: z.strictObject({ kind: z.enum(["tally", "toggle"]) }),
  "api-key": z.strictObject({
    name: z.string(),
    user: z.string(),
    scopes: z.array(z.enum(SCOPES)),
    /** Null for the installation's defaults. */
    requestsPerMinute: z.int().nullable(),
    linksPerDay: z.int().nullable(),
  }),
  /** Of clicks that were redirected and never spooled. Deleting it accepts it. */
  loss: z.strictObject({ clicks: z.int().positive(), from: z.int(), to: z.int() }),
};

export type Entity = keyof typeof ENTITY_BODIES;
export type EntityBody<E extends Entity> = z.infer<(typeof ENTITY_BODIES)[E]>;

/** There is one installation, under this key. An API key is stored under its hash, a metric under its name. */
export const INSTALLATION_KEY = "this";

const COMMAND_BODIES = new Map<string, z.ZodType>([
  ...Object.entries(ENTITY_BODIES).map(([entity, body]) => [`create ${entity}`, body] as const),
  ["delete api-key", z.strictObject({})],
  ["delete loss", z.strictObject({})],
  ...Object.entries(LINK_COMMANDS).flatMap(([verb, body]) =>
    SETTINGS.knownActions(verb).map((action) => [`${action} link`, body] as const),
  ),
]);

/** For a command with no problem. False if it has an action, a field or a choice that only a newer Tallyhouse has. */
export function isKnownCommand({ action, entity, body }: Command): boolean {
  return COMMAND_BODIES.get(`${action} ${entity}`)?.safeParse(JSON.parse(body)).success ?? false;
}

/** A field or a choice that a later version may have added. */
const isOfLaterVersion = ({ code, input }: z.core.$ZodIssue): boolean =>
  code === "unrecognized_keys" || (code === "invalid_value" && typeof input === "string");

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
    const issues = COMMAND_BODIES.get(kind)?.safeParse(body, { reportInput: true }).error?.issues ?? [];
    return issues.every(isOfLaterVersion) ? undefined : `body is not for "${kind}"`;
  } catch {
    return "body is not JSON";
  }
}
