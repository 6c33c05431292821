import { BadRequest } from "../../../core/errors.ts";
import { MAX_VISITS } from "../../../core/limits.ts";
import { countIn, flagIn } from "../../../producers/files/cells.ts";
import type { WrittenTimes } from "../../../producers/files/written-times.ts";
import type { LinkSettings } from "../../../schemas/links/link.ts";
import { quoted } from "../../../schemas/text.ts";
import type { Concern } from "./link-columns.ts";

/** A value of a row, with the name of its column. */
export interface Said {
  concern: Concern;
  name: string;
  value: unknown;
}

const BLANK = /^(?:|-|n\/a|none|null|0000-00-00.*)$/i;
const NEVER = /^(?:never|unlimited)$/i;
/** A number under such a name is a length of time, from a start that the row does not give. */
const DURATION = /(?:in|after|ttl|live|seconds|minutes|hours|days)\W*$/i;
const OPEN = /^(?:active|enabled|live|ok|public|published|archived|hidden|30[1278])$/i;
const ENDED = /^(?:deleted|disabled|inactive|expired|suspended|paused)$/i;

/** A status or a limit of 0 may well shut a link, and "never" may be a password. */
function isSet(concern: Concern, text: string): boolean {
  if (BLANK.test(text)) return false;
  if (concern === "status" || concern === "active") return true;
  if (concern === "limit" && text === "0") return true;
  return flagIn(text) !== false && (concern === "guard" || !NEVER.test(text));
}

type Standing = Pick<LinkSettings, "startsAt" | "expiresAt" | "maxVisits">;

/**
 * When a row's link is open and for how many, or why it has ended. Of several bounds the narrowest holds. Throws where the
 * link would be more open here than it was there.
 */
export function standingOf(
  row: Said[],
  { times, getsPassword }: { times: WrittenTimes; getsPassword: boolean },
): Standing | { ended: string } {
  const given = row.map((said) => ({ ...said, text: String(said.value).trim() }));
  const set = given.filter(({ concern, text }) => isSet(concern, text));
  const ended =
    set.find(({ concern, text }) => concern === "ended" || (concern === "status" && ENDED.test(text))) ??
    given.find(({ concern, value }) => concern === "active" && flagIn(value) === false);
  if (ended)
    return { ended: ended.concern === "status" ? ended.text.toLowerCase() : `ended, by ${quoted(ended.name)}` };

  const standing: Standing = { startsAt: null, expiresAt: null, maxVisits: null };
  for (const { concern, name, value, text } of set) {
    const refusal = (why: string): BadRequest => new BadRequest("guarded-link", `${quoted(name)} ${why}`);
    if (concern === "guard" && !(getsPassword && /pass|pwd/i.test(name))) {
      const hint = /pass|pwd/i.test(name) ? "; give it a password in a column newPassword" : "";
      throw refusal(`is set, and here the link would be open to everybody${hint}`);
    }
    if (concern === "limit") {
      const limit = countIn(value);
      // To some programs 0 is no visit, and to others no limit.
      if (!limit || limit > MAX_VISITS) throw refusal(`is ${quoted(text)}, which is no limit from 1 to ${MAX_VISITS}`);
      standing.maxVisits = Math.min(limit, standing.maxVisits ?? limit);
    }
    if ((concern === "status" && !OPEN.test(text)) || (concern === "active" && flagIn(value) !== true)) {
      throw refusal(`is ${quoted(text)}, which may mean that the link has ended`);
    }
    if (concern !== "expiry" && concern !== "start") continue;
    const time = DURATION.test(name) && /^[\d.]{1,8}$/.test(text) ? undefined : times.read(value);
    if (typeof time === "object") throw new BadRequest(time.code, time.message);
    if (time === undefined) throw refusal(`is ${quoted(text)}, which is not a time, and the link may be shut`);
    if (concern === "start") standing.startsAt = Math.max(time, standing.startsAt ?? 0);
    else standing.expiresAt = Math.min(time, standing.expiresAt ?? time);
  }
  return standing;
}
