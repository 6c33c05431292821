import type { IncomingMessage } from "node:http";
import { clientAddress } from "../../producers/events/client-address.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import { judgeVisitor } from "../../producers/events/user-agent.ts";
import { utmProperties } from "../../producers/events/utm.ts";
import { type Activity, activity } from "../../schemas/activity.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import { subjectOfLink } from "../../schemas/links/link-names.ts";
import { clientCountry, type OriginRules, requestId } from "./origin.ts";
import type { VisitorSalts } from "./visitor-salts.ts";

export interface ClickPorts {
  origin: OriginRules;
  salts: VisitorSalts;
  now: () => number;
}

/** All that is kept of a visit. The address and the user agent go no further than this. */
export function clickOf({ origin, salts, now }: ClickPorts, request: IncomingMessage, link: WholeLink): Activity {
  const { referer, "user-agent": userAgent = "", "x-forwarded-for": forwardedFor } = request.headers;
  const time = now();
  const address = clientAddress(request.socket.remoteAddress, forwardedFor?.toString(), origin.isProxy);
  const { bot, botName, browser, os, device } = judgeVisitor(userAgent);
  return activity({
    kind: "tally",
    subject: subjectOfLink(link),
    metric: "click",
    time,
    id: requestId(request, origin),
    bot,
    botName,
    country: clientCountry(request, address, origin),
    referrer: referer === undefined ? null : referrerHost(referer),
    browser,
    os,
    device,
    properties: utmProperties(request.url ?? "", link.settings.url),
    visitor: bot ? null : salts.hash(time, link.key, address, userAgent),
  });
}
