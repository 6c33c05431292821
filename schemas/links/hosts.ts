import { domainToASCII } from "node:url";

export const MAX_HOST_LENGTH = 253;

const LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?";
/** Two labels or more. The last starts with a letter, which leaves out addresses. */
const HOST = new RegExp(`^(?:${LABEL}\\.)+(?=[a-z])${LABEL}$`);

/** Whether it is a domain's name, as that is stored: in lower case and in Punycode. */
export const isHost = (text: string): boolean => text.length <= MAX_HOST_LENGTH && HOST.test(text);

/** The stored form of a host in any case or script, with any port or last dot. Undefined if it can be no domain. */
export function normalHost(text: string): string | undefined {
  if (text.length > 4 * MAX_HOST_LENGTH || /[/?#\\]/.test(text)) return undefined;
  const host = domainToASCII(text.trim().replace(/:\d*$/, "")).replace(/\.+$/, "");
  return isHost(host) ? host : undefined;
}

/** `KEY@HOST`, as the key of a link on a workspace's domain is written in its subject. */
export const onDomain = (key: string, host: string): string => `${key}@${host}`;

/** The text without such an ending, if it has one. */
export function withoutDomain(text: string): string {
  const at = text.lastIndexOf("@");
  return at > 0 && isHost(text.slice(at + 1)) ? text.slice(0, at) : text;
}
