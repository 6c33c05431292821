import { isoTime } from "../../core/calendar.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import { withoutDomain } from "../../schemas/links/hosts.ts";
import { linkNameOf } from "../../schemas/links/link-names.ts";
import type { Message } from "../../schemas/webhooks/webhook-values.ts";

/** Undefined for any record but a person's click on a link. */
export function clickMessage(record: Activity): Message | undefined {
  const { kind, metric, bot, subject, time, country, referrer, browser, os, device } = record;
  const link = kind === "tally" && metric === "click" && !bot ? linkIn(subject) : undefined;
  if (!link) return undefined;
  // An outbox does not know whose a click is, so it holds nothing that erasing them would take away.
  const properties = (record.actor === null && record.properties) || {};
  const data = { ...link, subject: bareName(subject), country, referrer, browser, os, device, properties };
  return { type: "link.clicked", timestamp: isoTime(time), data };
}

/** Undefined for a subject that is not a link's. */
export function linkIn(subject: string): { key: string; domain: string | null } | undefined {
  const name = linkNameOf(subject);
  if (name === undefined) return undefined;
  const [whole, key] = [bareName(name), withoutDomain(bareName(name))];
  return { key, domain: key === whole ? null : whole.slice(key.length + 1) };
}
