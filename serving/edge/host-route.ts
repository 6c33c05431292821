import { z } from "zod";
import { BadRequest } from "../../core/errors.ts";
import { TEXT } from "../../core/shapes.ts";
import { normalHost } from "../../schemas/links/hosts.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { ownHost } from "../links/link-policy.ts";
import type { EdgePorts } from "./redirect.ts";

const CHECK = operationsOf("Domains")({
  id: "checkDomain",
  summary: "Whether a host is one of this installation's, for a proxy that gets certificates on demand",
  scopes: [],
  query: { domain: TEXT },
  answer: z.object({ ok: z.literal(true) }),
  errors: [404],
});

/** It answers from memory, since anybody can make a proxy ask. */
export function hostRoute(app: App, ports: Pick<EdgePorts, "policy">): void {
  app.get("/status/domain", CHECK, async ({ query }) => {
    const host = normalHost(query.domain);
    if (host && (ports.policy.isDomain(host) || host === ownHost(ports.policy))) return { ok: true as const };
    throw new BadRequest("no-such-domain", "This host is not one of the installation's.");
  });
}
