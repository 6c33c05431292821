import { InvalidArgumentError } from "commander";
import { normalHost } from "../schemas/links/hosts.ts";

export function parseHost(text: string): string {
  const host = normalHost(text);
  if (host) return host;
  throw new InvalidArgumentError("It must be a domain's name, like go.example.com, with no scheme or path.");
}
