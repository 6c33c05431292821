import { withoutValidPrefix } from "../access/workspace-names.ts";
import { ACTIVITY_FIELDS, type Activity, isToggleEvent, MAX_AMOUNT } from "../activity.ts";
import { postProblem } from "../feeds/post.ts";
import { namesWith } from "../fields.ts";
import { groupOf } from "../kinds.ts";
import { metricProblem, nameProblem, subjectProblem } from "../text.ts";

const NAMES = namesWith(ACTIVITY_FIELDS, "isName");

/** Anyone can write to the topic, so decoded records are checked before a stored key is built from them. */
export function activityProblem(record: Activity): string | undefined {
  if (record.time < 0) return "time is before 1970";
  switch (groupOf(record.kind)) {
    case "cut":
      return undefined;
    case "archived":
      return "kind is reserved for the archive";
    case "counted":
      return namesProblem(record) ?? countedProblem(record);
    case "post":
      return namesProblem(record) ?? postProblem(record);
    case "correction":
    case "note":
    case undefined:
      return namesProblem(record);
  }
}

function namesProblem(record: Activity): string | undefined {
  const subject = subjectProblem(withoutValidPrefix(record.subject));
  if (subject) return `subject ${subject}`;
  for (const name of NAMES) {
    const value = record[name];
    const problem = value === null ? undefined : nameProblem(value);
    if (problem) return `${name} ${problem}`;
  }
  return undefined;
}

function countedProblem(record: Activity): string | undefined {
  const metric = metricProblem(record.metric);
  if (metric) return `metric ${metric}`;
  if (isToggleEvent(record) && record.member === null) return "a toggle needs a member";
  if (record.kind !== "balance") return record.amount === 1 ? undefined : "only a balance has an amount other than 1";
  return record.amount >= 0 && record.amount <= MAX_AMOUNT ? undefined : `amount is not between 0 and ${MAX_AMOUNT}`;
}
