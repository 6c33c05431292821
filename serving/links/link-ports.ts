import type { Submit } from "../../core/submit-commands.ts";
import type { Limiter } from "../allowances.ts";
import type { Directory } from "../directory.ts";
import type { ReadPorts } from "../merged-rows.ts";
import type { LinkPolicy } from "./link-policy.ts";
import type { LinkResolver } from "./link-resolver.ts";

export interface LinkPorts extends ReadPorts {
  limiter: Limiter;
  links: LinkResolver;
  policy: LinkPolicy;
  submit: Submit;
  directory: Directory;
}
