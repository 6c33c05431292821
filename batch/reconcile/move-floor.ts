import { type Floor, liveFloor, readFloor, writeFloor } from "../../core/counts/floor.ts";
import { advanceMarks } from "../../core/counts/marks.ts";
import { LOG_START, type Position } from "../../schemas/log/position.ts";
import type { Span } from "../job/span.ts";
import type { Summary } from "../job/survey.ts";
import { historyLost } from "../publish/made-rows.ts";
import type { Cut, CutPorts } from "./cut.ts";

/** The last step that changes a number. `checkedUpTo` is given if the run has checked old history. */
export async function moveFloor(
  { history, live, now }: CutPorts,
  span: Span,
  { floor: old, witness }: Cut,
  { marks, idTimes, claimTimes, checkedUpTo }: Summary & { checkedUpTo: Position | undefined },
): Promise<void> {
  // If history was wiped meanwhile, a new floor would vouch for rows that are gone.
  const current = await readFloor(history, span.partition);
  if (old && (current?.position ?? 0) < old.position) throw historyLost(span.partition);
  // The first floor has nothing below it.
  const before = span.full || old?.position === LOG_START ? undefined : old;
  const floor: Floor = {
    position: span.cut,
    witness,
    clock: Math.max(now(), (span.full ? 0 : current?.clock) ?? 0),
    ...advanceMarks(before, marks, now()),
    idTimes: before && !before.idTimes ? undefined : endsOf([...(before?.idTimes ?? []), ...idTimes]),
    latestClaim: endsOf([before?.latestClaim ?? [], claimTimes].flat())[1],
    rederivedAt: checkedUpTo === undefined ? (current?.rederivedAt ?? 0) : now(),
    checkedUpTo: checkedUpTo ?? current?.checkedUpTo,
  };
  // History first: a live floor ahead of it would hide events that a restart from history then lacks.
  await writeFloor(history, span.partition, floor);
  await live.raiseFloor(span.partition, liveFloor(floor));
}

/** The least and the greatest, or none. */
function endsOf(values: number[]): number[] {
  const sorted = values.toSorted((a, b) => a - b);
  return [...sorted.slice(0, 1), ...sorted.slice(-1)];
}
