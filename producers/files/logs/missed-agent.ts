import { quoted } from "../../../schemas/text.ts";
import { isFields, type Rejection, rejection } from "../../events/parse-event.ts";
import { ANY, type LoggedLine } from "./line-layout.ts";

/** Sites add, move and rename fields. If the agent were missed or mistaken, bots would be people, or people bots. */

const AGENT = /(?:^|[\s"=])(?!HTTP\/)[a-z][\w.-]*\/v?\d|Mozilla\/\d/i;
const HOST = /^[\w-]+(?:\.[\w-]+)+(?::\d+)?$/;
const NAME_OF_AGENT = /user.?agent\W?$|^(?:ua|agent)$/i;
const MAX_DEPTH = 4;

const isAgent = (value: unknown): boolean => typeof value === "string" && AGENT.test(value);

/** For a line that was taken for a combined log by its look. */
export function hasAgentInPlace({ userAgent, referrer, others }: LoggedLine): boolean {
  if (isAgent(userAgent)) return true;
  // The first is what comes before the time.
  const rest = others().slice(1);
  if (rest.some(([, text]) => isAgent(text))) return false;
  if (userAgent === undefined) return !rest.some(([, text]) => text.includes('"'));
  const agent = String(userAgent);
  return /^-?$|:\/\//.test(String(referrer)) && /^-?$|^(?!https?:)[a-z]/i.test(agent) && !HOST.test(agent);
}

/** For a layout that was stated. What it passes over with `$*` is meant to be. */
export function agentMissedInLine({ userAgent, others }: LoggedLine): Rejection | undefined {
  const found = isAgent(userAgent) ? undefined : others().find(([name, text]) => name !== ANY && isAgent(text));
  const remedy = "put $http_user_agent or %{User-Agent}i there in --layout, or $* if it is none";
  return found && rejection("invalid-row", `${quoted(found[1])} looks like the user agent; ${remedy}`);
}

/** For a record in which no agent was found. */
export function agentMissedInRecord(record: Record<string, unknown>, prefix = "", depth = 1): Rejection | undefined {
  for (const [name, given] of Object.entries(record)) {
    const value = Array.isArray(given) ? given[0] : given;
    if (typeof value === "string" && (NAME_OF_AGENT.test(name) || value.startsWith("Mozilla/"))) {
      return rejection(
        "invalid-row",
        `the user agent is in ${quoted(prefix + name)}; name that as userAgent in --fields`,
      );
    }
    const inner = isFields(value) && depth < MAX_DEPTH && agentMissedInRecord(value, `${prefix}${name}.`, depth + 1);
    if (inner) return inner;
  }
  return undefined;
}
