import { createHash, createHmac } from "node:crypto";
import type { ApiKey } from "../../core/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { drawKey } from "../../core/links/link-keys.ts";
import { endingOf } from "../../core/links/link-rules.ts";
import { newCommand } from "../../core/submit-commands.ts";
import type { Command } from "../../schemas/command.ts";
import type { Link, WholeLink } from "../../schemas/link.ts";
import { quoted } from "../../schemas/text.ts";
import { type Refund, spend } from "../allowances.ts";
import type { LinkPorts } from "./link-ports.ts";
import { type LinkDraft, withDefaults } from "./parse-link.ts";
import { resetCounts } from "./reset-counts.ts";

/** A round is lost only to a collision, which even among a billion links is one draw in 3,500. */
const MAX_ROUNDS = 10;

export interface Creation {
  apiKey: ApiKey;
  /** Gives the ids and the generated keys. A retry has the same one, and so finds its own first claims. */
  seed: Buffer;
  /** By their places in the request. */
  drafts: Map<number, LinkDraft>;
}

/** One draft on its way to a verdict. */
class Claim {
  readonly draft: LinkDraft;
  /** Of the command: a part for the place in the request, then one for the content. */
  readonly id: string;
  key: string;
  outcome: WholeLink | BadRequest | undefined;
  private readonly seed: Buffer;
  private readonly place: string;
  private draws = 0;

  constructor(seed: Buffer, index: number, draft: LinkDraft) {
    this.seed = seed;
    this.draft = draft;
    this.place = createHmac("sha256", seed).update(`claim ${index}`).digest("base64url").slice(0, 16);
    this.id = `${this.place}.${createHash("sha256").update(JSON.stringify(draft)).digest("base64url").slice(0, 8)}`;
    this.key = draft.alias ?? this.draw();
  }

  /** Takes in who holds the key. True if the key can be asked for; otherwise there is an outcome, or a new key. */
  consider(holder: Link | undefined, { policy, now }: LinkPorts): boolean {
    if (holder === undefined) return true;
    const { key, claim, position, owner, createdAt } = holder;
    if (claim === this.id) {
      // As it was created, whatever has become of it since.
      const settings = withDefaults(this.draft, { policy, now: createdAt });
      this.outcome = { key, claim, position, owner, createdAt, settings };
    } else if (claim.startsWith(this.place)) {
      this.outcome = new BadRequest("idempotency-key-reused", "This Idempotency-Key was used for a different link.");
    } else if (this.draft.alias === undefined) {
      this.key = this.draw();
    } else {
      const freeAt = (endingOf(holder, now())?.at ?? Number.NaN) + (policy.reuseAfterMs ?? Number.NaN);
      if (freeAt <= now()) return true;
      this.outcome = new BadRequest("alias-taken", `The alias ${quoted(key)} is taken.`);
    }
    return false;
  }

  private draw(): string {
    return drawKey(this.seed, `${this.place} ${this.draws++}`);
  }
}

/** Claims a key for each draft. The log decides between rivals; looking first only spares it hopeless claims. */
export async function createLinks(ports: LinkPorts, creation: Creation): Promise<Map<number, WholeLink | BadRequest>> {
  const { apiKey, seed, drafts } = creation;
  const claims = new Map([...drafts].map(([index, draft]) => [index, new Claim(seed, index, draft)]));
  let paid: { claims: Claim[]; refund: Refund } | undefined;

  for (let round = 0, open = [...claims.values()]; open.length > 0; round++) {
    if (round === MAX_ROUNDS) throw new Error("A link's claim is neither won nor lost.");
    const holders = await ports.links.readStored(open.map(({ key }) => key));
    const asking = open.filter((claim) => claim.consider(holders.get(claim.key), ports));
    open = open.filter(({ outcome }) => outcome === undefined);
    if (asking.length === 0) continue;

    paid ??= { claims: open, refund: await spend(ports, apiKey, "linksPerDay", open.length) };
    await resetCounts(
      ports,
      asking.flatMap(({ key }) => holders.get(key) ?? []),
    );
    await ports.submit(asking.map((claim) => commandFor(claim, apiKey.user, holders.get(claim.key), ports)));
  }
  await paid?.refund(paid.claims.filter(({ outcome }) => outcome instanceof BadRequest).length);
  return new Map([...claims].map(([index, { outcome }]) => [index, outcome as WholeLink | BadRequest]));
}

function commandFor({ id, key, draft }: Claim, owner: string, old: Link | undefined, ports: LinkPorts): Command {
  const time = ports.now();
  const settings = withDefaults(draft, { policy: ports.policy, now: time });
  const body = { owner, settings, replaces: old?.claim ?? null };
  return newCommand({ id, time, action: "create", entity: "link", key, body });
}
