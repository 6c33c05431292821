import type { Directory } from "../../core/access/directory.ts";
import type { Submit } from "../../core/commands/submit-commands.ts";
import type { Limiter } from "../access/allowances.ts";
import type { ReadPorts } from "../counts/merged-rows.ts";
import type { LinkPolicy } from "./link-policy.ts";
import type { LinkResolver } from "./link-resolver.ts";

export interface LinkPorts extends ReadPorts {
  limiter: Limiter;
  links: LinkResolver;
  policy: LinkPolicy;
  submit: Submit;
  directory: Directory;
}
