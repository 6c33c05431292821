import { MINUTE_MS } from "../../../../core/limits.ts";
import type { Link, LinkChanges } from "../../../../producers/client/client.ts";

/** A link as its form holds it. */
export interface Draft {
  url: string;
  alias: string;
  /** Empty for the installation's own. */
  domain: string;
  title: string;
  tags: string;
  expiry: "usual" | "never" | "at";
  /** In the browser's zone. */
  expiresAt: string;
  viewers: string;
  isPrivate: boolean;
  forwardQuery: boolean;
}

export function draftOf(link: Link | undefined): Draft {
  return {
    url: link?.url ?? "",
    alias: "",
    domain: "",
    title: link?.title ?? "",
    tags: link?.tags.join(", ") ?? "",
    expiry: link ? (link.expiresAt ? "at" : "never") : "usual",
    expiresAt: link?.expiresAt ? localTime(new Date(link.expiresAt)) : "",
    viewers: link?.viewers?.join("\n") ?? "",
    isPrivate: Boolean(link?.viewers),
    forwardQuery: link?.forwardQuery ?? false,
  };
}

/**
 * Only the fields that were edited. The others may hold what the form cannot, such as a tag with a comma or an expiry's
 * seconds, or may have been changed by somebody else meanwhile.
 */
export function changesOf(draft: Draft, before: Draft): LinkChanges {
  const isEdited = (...fields: (keyof Draft)[]): boolean => fields.some((field) => draft[field] !== before[field]);
  const changes: LinkChanges = {};
  if (isEdited("url")) changes.url = draft.url.trim();
  if (isEdited("title")) changes.title = draft.title.trim() || null;
  if (isEdited("tags")) changes.tags = namesIn(draft.tags, ",");
  if (isEdited("expiry", "expiresAt") && draft.expiry !== "usual") {
    changes.expiresAt = draft.expiry === "never" ? null : new Date(draft.expiresAt);
  }
  if (isEdited("isPrivate", "viewers")) changes.viewers = draft.isPrivate ? namesIn(draft.viewers, "\n") : null;
  if (isEdited("forwardQuery")) changes.forwardQuery = draft.forwardQuery;
  return changes;
}

function namesIn(text: string, separator: string): string[] {
  return text.split(separator).flatMap((name) => name.trim() || []);
}

function localTime(time: Date): string {
  return new Date(time.getTime() - time.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}
