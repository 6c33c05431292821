import type { Submit } from "../../core/commands/submit-commands.ts";
import { Outage } from "../../core/errors.ts";
import { admissionOf, admitCommand } from "../../core/links/link-commands.ts";
import { isActive, isUsedUp } from "../../core/links/link-rules.ts";
import { sharedQueue } from "../../core/queue.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { workspaceOfLink } from "../../schemas/links/link-names.ts";
import type { LinkResolver } from "../links/link-resolver.ts";

/** Admissions share the log of commands with every other change, so a crowd must not fill it. `each` is for a workspace. */
const UNDER_WAY = { running: 1000, each: 250, waiting: 5000 };

interface Ports {
  submit: Submit;
  links: LinkResolver;
  now: () => number;
}

/** Asks the log for the visits of links that have a limit. */
export class Admissions {
  private readonly ports: Ports;
  private readonly inQueue = sharedQueue(UNDER_WAY, "Too many visitors are waiting for this link. Try again shortly.");
  /** An edit makes an edge read its link again, and so ends this. */
  private readonly usedUp = new WeakSet<WholeLink>();

  constructor(ports: Ports) {
    this.ports = ports;
  }

  /** True only if that is known without asking. */
  hasNoneLeft(link: WholeLink): boolean {
    return link.settings.maxVisits !== null && (isUsedUp(link) || this.usedUp.has(link));
  }

  /** Undefined if the visitor may pass, and otherwise the link as it has refused them. Throws if there is no verdict. */
  ask(link: WholeLink): Promise<Link | undefined> {
    return this.inQueue(workspaceOfLink(link), async () => (this.hasNoneLeft(link) ? link : this.decide(link)));
  }

  private async decide(link: WholeLink): Promise<Link | undefined> {
    const { submit, links, now } = this.ports;
    const command = admitCommand(link, now());
    await submit([command]);
    if (await links.isWritten(admissionOf(command) as string)) return undefined;

    // A missing row proves nothing, so the link must give the reason.
    const current = (await links.readStored([link.key])).get(link.key);
    if (current?.claim === link.claim) {
      if (!isActive(current, now())) return current;
      if (current.settings.maxVisits === null) return undefined;
      if (isUsedUp(current)) {
        this.usedUp.add(link);
        return current;
      }
    }
    throw new Outage("undecided", "The link has changed meanwhile. Try again.");
  }
}
