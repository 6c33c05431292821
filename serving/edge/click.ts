import type { IncomingMessage } from "node:http";
import type { Choice } from "../../core/links/routing.ts";
import { utmProperties } from "../../producers/events/utm.ts";
import { type Activity, activity } from "../../schemas/activity.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import { subjectOfLink } from "../../schemas/links/link-names.ts";
import { type OriginRules, requestId } from "./origin.ts";
import type { Visitor } from "./visitor.ts";
import type { VisitorSalts } from "./visitor-salts.ts";

export interface ClickPorts {
  origin: OriginRules;
  salts: VisitorSalts;
  now: () => number;
}

/** All that is kept of a visit. The address and the user agent go no further than this. */
export function clickOf(
  { origin, salts, now }: ClickPorts,
  request: IncomingMessage,
  { link, visitor, choice }: { link: WholeLink; visitor: Visitor; choice: Choice },
): Activity {
  const time = now();
  const { bot, botName, browser, os, device } = visitor.agent;
  const utm = utmProperties(request.url ?? "", choice.url);
  return activity({
    kind: "tally",
    subject: subjectOfLink(link),
    metric: "click",
    time,
    id: requestId(request, origin),
    bot,
    botName,
    country: visitor.country,
    referrer: visitor.referrer,
    browser,
    os,
    device,
    properties: utm && choice.taken ? { ...utm, ...choice.taken } : (utm ?? choice.taken ?? null),
    visitor: bot ? null : salts.hash(time, link.key, visitor.address, visitor.userAgent),
  });
}
