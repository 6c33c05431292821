import { type Installation, install } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import { judgeVisitor } from "../../producers/events/user-agent.ts";
import { type Activity, activity } from "../../schemas/activity.ts";
import { withStores } from "./open.ts";
import { type Expected, type MadeUpEvent, madeUpEvents, type Traffic } from "./traffic.ts";

export interface Filling extends Traffic {
  hasBreakdowns: boolean;
}

/** The last day's clicks, with all their breakdowns. */
export function clicksOf({ events, subjects }: Pick<Traffic, "events" | "subjects">): Filling {
  return { events, subjects, endsAt: Date.now(), hasLikes: false, hasBreakdowns: true };
}

/** Puts the traffic in the log as an edge would, without the cost of parsing it. */
export async function sendTraffic({ producer, shipper }: Installation, filling: Filling, expected: Expected) {
  for (const page of madeUpEvents(filling, expected)) {
    await producer.appendAll(page.map((event) => recordOf(event, filling.hasBreakdowns)));
    await shipper.drain();
  }
}

export async function fillLog(env: Environment, filling: Filling, expected: Expected = new Map()): Promise<Expected> {
  await withStores(env, async (foundation) => sendTraffic(await install(foundation), filling, expected));
  return expected;
}

export function recordOf(event: MadeUpEvent, hasBreakdowns: boolean): Activity {
  const { type, subject, time, actor = null, country = null, referrer, userAgent = null } = event;
  if (type === "like") return activity({ kind: "on", metric: type, subject, time, actor, member: actor });
  const { bot, browser, os, device } = judgeVisitor(userAgent ?? "");
  if (!hasBreakdowns) return activity({ kind: "tally", metric: type, subject, time, bot });
  const host = referrer === undefined ? null : referrerHost(referrer);
  return activity({ kind: "tally", metric: type, subject, time, bot, country, referrer: host, browser, os, device });
}
