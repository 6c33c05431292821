import { createHmac } from "node:crypto";
import type { Receipt } from "../../../core/audit/corrections.ts";
import { storedName, type WorkspaceId } from "../../../schemas/access/workspace-names.ts";
import { decodeNote, decodeVoid, encodeBody } from "../../../schemas/counts/corrections.ts";
import { idEntry } from "../../../schemas/counts/live-values.ts";
import { decodeContent, encodeContent, userSubject } from "../../../schemas/feeds/post.ts";
import { isPostKind, type Kind } from "../../../schemas/kinds.ts";
import type { Properties } from "../../../schemas/properties.ts";

/** What erasing a person makes of one row of the archive. */

const STAND_IN = "[erased]";

/** The columns that can hold a person's id or text. */
export interface Personal {
  kind: Kind;
  subject: string | null;
  id: string | null;
  actor: string | null;
  member: string | null;
  body: string | null;
  properties: Properties | null;
}

export interface Person {
  workspace: WorkspaceId;
  actor: string;
}

export const subjectOfPerson = ({ workspace, actor }: Person): string => storedName(workspace, userSubject(actor));

export interface Target extends Person {
  /** Makes the stand-ins of event ids. It is gone when the erasure is over, so they cannot be traced back. */
  salt: string;
}

export interface Known {
  ownPosts: Set<string>;
  /** By `idEntry`: the ids of the person's events that have the person's id in them. */
  tellingIds: Set<string>;
  /** By `idEntry` too: the ids of their comments, which words from others, or from nobody, may name. */
  ownComments: Set<string>;
}

/** As the receipt counts it. */
export type Change = keyof Receipt["removed"];

const wordPattern = (text: string): RegExp =>
  new RegExp(`(?<![\\p{L}\\p{N}])${text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?![\\p{L}\\p{N}])`, "gu");

/** The id as it is, in JSON and in SQL. */
export const spellingsOf = (actor: string): string[] => [
  ...new Set([actor, JSON.stringify(actor).slice(1, -1), actor.replaceAll("'", "''")]),
];

/** Whether the text has the id as a word of its own: `like-u7-3` has `u7`, and `u70` does not. */
export function mentions(text: string, actor: string): boolean {
  return spellingsOf(actor).some((spelling) => text.includes(spelling) && wordPattern(spelling).test(text));
}

export function withoutMentions(text: string, actor: string): string {
  return text
    .split(STAND_IN)
    .map((part) => spellingsOf(actor).reduce((rest, each) => rest.replace(wordPattern(each), STAND_IN), part))
    .join(STAND_IN);
}

/** In Avro a text has its length before it and anything after it, so words have no edges there. */
export function bytesMention(bytes: Buffer, person: Person): boolean {
  const { actor } = person;
  const inAvro = [actor, subjectOfPerson(person)].map((text) => {
    const length = 2 * Buffer.byteLength(text);
    return Buffer.concat([Buffer.from(length < 0x80 ? [length] : [length | 0x80, length >> 7]), Buffer.from(text)]);
  });
  return inAvro.some((encoded) => bytes.includes(encoded)) || mentions(bytes.toString(), actor);
}

export const BLANK: Personal = {
  kind: "erased",
  subject: null,
  id: null,
  actor: null,
  member: null,
  body: null,
  properties: null,
};

/** The very same object if none of them tells of the person. */
export function withoutTelling(properties: Properties | null, actor: string): Properties | null {
  const all = Object.entries(properties ?? {});
  const others = all.filter((texts) => !texts.some((text) => isTelling(text, actor)));
  return others.length === all.length ? properties : others.length > 0 ? Object.fromEntries(others) : null;
}

/** For a row of the person's workspace. Undefined if the row stays as it is. */
export function scrub(row: Personal, target: Target, known: Known): { change: Change; row: Personal } | undefined {
  const { actor, salt } = target;
  const { kind, subject, body } = row;
  if (subject === subjectOfPerson(target)) return { change: "aboutThem", row: BLANK };

  // Every record with the id gets the same stand-in, so duplicates stay duplicates and voids keep their events.
  const rename = (id: string): string =>
    known.tellingIds.has(idEntry(subject ?? "", id))
      ? `erased-${createHmac("sha256", salt).update(id).digest("hex").slice(0, 20)}`
      : id;
  const id = row.id && rename(row.id);
  // What is left of a withdrawn record tells reconcile which rows it was in, and keeps a late resend a duplicate.
  const withdrawn = { ...BLANK, subject, id };
  const isOfOwnComment = row.member !== row.actor && known.ownComments.has(idEntry(subject ?? "", row.member ?? ""));
  if ((kind === "on" || kind === "off") && (row.actor === actor || row.member === actor || isOfOwnComment)) {
    return { change: "words", row: withdrawn };
  }
  if (isPostKind(kind) && (row.actor === actor || known.ownPosts.has(subject ?? ""))) {
    return { change: "posts", row: withdrawn };
  }
  if (row.actor === actor || row.member === actor) {
    return { change: "anonymised", row: { ...row, id, actor: null, member: null, body: null, properties: null } };
  }
  const properties = withoutTelling(row.properties, actor);
  if (properties !== row.properties) return { change: "anonymised", row: { ...row, id, properties } };
  const content = isPostKind(kind) ? decodeContent(body) : undefined;
  if (content?.audience?.includes(actor)) {
    const audience = content.audience.filter((user) => user !== actor);
    return { change: "audiences", row: { ...row, id, body: encodeContent({ ...content, audience }) } };
  }
  const scrubbed =
    kind === "void" ? scrubVoid(body, rename) : kind.endsWith("retraction") ? scrubNote(body, actor) : body;
  return id === row.id && scrubbed === body ? undefined : { change: "notes", row: { ...row, id, body: scrubbed } };
}

/** In somebody else's event, a mere number may as well be a size or a price. */
const isTelling = (text: string, actor: string): boolean =>
  mentions(text, /^\d+$/.test(actor) ? userSubject(actor) : actor);

function scrubVoid(body: string | null, rename: (id: string) => string): string | null {
  const named = decodeVoid(body);
  if (!named?.events.some(({ id }) => rename(id) !== id)) return body;
  return encodeBody({ ...named, events: named.events.map(({ id, ms }) => ({ id: rename(id), ms })) });
}

function scrubNote(body: string | null, actor: string): string | null {
  const note = decodeNote(body);
  const fields = Object.entries(note ?? {}).map(([name, value]) => [
    name,
    typeof value === "string" ? withoutMentions(value, actor) : value,
  ]);
  const cleaned = Object.fromEntries(fields);
  return !note || JSON.stringify(cleaned) === JSON.stringify(note) ? body : encodeBody(cleaned);
}
