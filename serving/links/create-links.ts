import type { ApiKey } from "../../core/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_LINKS_PER_REQUEST } from "../../core/limits.ts";
import { tokenOfResets } from "../../core/links/reset-counts.ts";
import { newCommand } from "../../core/submit-commands.ts";
import type { Command } from "../../schemas/command.ts";
import { linkSubject, type WholeLink } from "../../schemas/link.ts";
import type { WriteToken } from "../../schemas/token.ts";
import { type Refund, spend } from "../allowances.ts";
import { awaitWrite } from "../await-write.ts";
import { Claim } from "./claim.ts";
import type { LinkPorts } from "./link-ports.ts";
import { parseLinkDraft, withDefaults } from "./parse-link.ts";

/** A round is lost only to a collision, which even among a billion links is one draw in 3,500. */
const MAX_ROUNDS = 10;

export interface Creation {
  apiKey: ApiKey;
  /** Gives the ids and the generated keys. A retry has the same one, and so finds its own first claims. */
  seed: Buffer;
  inputs: unknown[];
}

export interface Created {
  /** One for each input. A bad one is refused alone. */
  outcomes: (WholeLink | BadRequest)[];
  token: WriteToken;
}

/** Claims a key for each input. A reused alias is answered once it counts zero, or that has been waited for. */
export async function createLinks(ports: LinkPorts, { apiKey, seed, inputs }: Creation): Promise<Created> {
  if (inputs.length > MAX_LINKS_PER_REQUEST) {
    const message = `A request holds at most ${MAX_LINKS_PER_REQUEST} links, not ${inputs.length}.`;
    throw new BadRequest("too-many-links", message);
  }
  const parsed = inputs.map((input, index) => {
    try {
      return new Claim(seed, index, parseLinkDraft(input, { policy: ports.policy, now: ports.now() }));
    } catch (error) {
      if (error instanceof BadRequest) return error;
      throw error;
    }
  });
  const claims = parsed.filter((each) => each instanceof Claim);
  const tallies = ports.directory.metrics.filter(({ kind }) => kind === "tally").map(({ name }) => name);
  await settle(ports, apiKey, claims, tallies);

  const reused = claims.flatMap(({ outcome, replaces }) => (replaces && isWon(outcome) ? outcome : []));
  const token = tokenOfResets(reused, tallies.at(-1) as string, ports.partitions);
  await awaitWrite(
    ports,
    token,
    reused.map(({ key }) => linkSubject(key)),
  );
  return {
    outcomes: parsed.map((each) => (each instanceof Claim ? each.outcome : each) as WholeLink | BadRequest),
    token,
  };
}

function isWon(outcome: Claim["outcome"]): outcome is WholeLink {
  return outcome !== undefined && !(outcome instanceof BadRequest);
}

/** The log decides between rivals; looking first only spares it hopeless claims. Quota is kept only for those that won. */
async function settle(ports: LinkPorts, apiKey: ApiKey, claims: Claim[], tallies: string[]): Promise<void> {
  let paid: { claims: Claim[]; refund: Refund } | undefined;
  try {
    for (let round = 0, open = claims; open.length > 0; round++) {
      if (round === MAX_ROUNDS) throw new Error("A link's claim is neither won nor lost.");
      const holders = await ports.links.readStored(open.map(({ key }) => key));
      const asking = open.filter((claim) => claim.consider(holders.get(claim.key), ports));
      open = open.filter(({ outcome }) => outcome === undefined);
      if (asking.length === 0) continue;
      paid ??= { claims: open, refund: await spend(ports, apiKey, "linksPerDay", open.length) };
      await ports.submit(asking.map((claim) => commandFor(ports, claim, apiKey.user, tallies)));
    }
  } finally {
    await paid?.refund(paid.claims.filter(({ outcome }) => !isWon(outcome)).length);
  }
}

function commandFor({ policy, now }: LinkPorts, claim: Claim, owner: string, tallies: string[]): Command {
  const { id, key, draft, replaces } = claim;
  const time = now();
  const settings = withDefaults(draft, { policy, now: time });
  const body = { owner, settings, replaces: replaces?.claim ?? null, resets: replaces ? tallies : [] };
  return newCommand({ id, time, action: "create", entity: "link", key, body });
}
