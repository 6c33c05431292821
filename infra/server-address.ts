import { messageOf, Outage } from "../core/errors.ts";

/** A server as an operator knows it, for messages. */
export interface ServerAddress {
  name: string;
  address: string;
  setting: string;
}

export function unavailable({ name, address, setting }: ServerAddress, cause: unknown): Outage {
  const withoutPassword = address.replace(/\/\/[^/]*@/, "//");
  const message = `${name} at ${withoutPassword} (${setting}) is not available: ${messageOf(cause)}`;
  return new Outage("store-unavailable", message, { cause });
}
