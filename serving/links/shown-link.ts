import { isoTime } from "../../core/calendar.ts";
import { COUNT, SUBJECT, TEXT, TIME } from "../../core/shapes.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink } from "../../schemas/links/link-names.ts";
import { SHOWN_SETTINGS, shownSettings } from "./link-fields.ts";
import { type LinkPolicy, shortUrl } from "./link-policy.ts";

/** A link as the API and the command line show it. */

export const SHOWN_ADDRESS = { key: TEXT, domain: TEXT.nullable().describe("Null for the installation's own") };

export const SHOWN_LINK = {
  ...SHOWN_ADDRESS,
  shortUrl: TEXT,
  subject: SUBJECT.describe("Its visits are this subject's clicks"),
  ...SHOWN_SETTINGS,
  visitsUsed: COUNT.describe("How many visits were let through while it had a limit"),
  owner: TEXT,
  createdAt: TIME,
};

export const shownAddress = (link: Link) => ({ key: keyOfLink(link), domain: link.domain ?? null });

export function shownLink(policy: LinkPolicy, link: WholeLink) {
  const { owner, createdAt, settings, visits = 0 } = link;
  return {
    ...shownAddress(link),
    shortUrl: shortUrl(policy, link),
    subject: bareName(subjectOfLink(link)),
    ...shownSettings(settings),
    visitsUsed: visits,
    owner: bareName(owner),
    createdAt: isoTime(createdAt),
  };
}

/** The outcome of a request to create one, which may have found it instead. */
export function shownCreated(policy: LinkPolicy, { link, isExisting }: { link: WholeLink; isExisting: boolean }) {
  return { ...shownLink(policy, link), ...(isExisting && { existing: true as const }) };
}
