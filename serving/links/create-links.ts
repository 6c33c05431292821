import type { ApiKey } from "../../core/access/api-keys.ts";
import { BadRequest, Outage, orRefusal } from "../../core/errors.ts";
import { createLinkCommand } from "../../core/links/link-commands.ts";
import { tokenOfResets } from "../../core/links/reset-counts.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { inTurns } from "../../core/waiting.ts";
import { isFields } from "../../producers/events/parse-event.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import type { Command } from "../../schemas/command.ts";
import type { Link, LinkRequest, WholeLink } from "../../schemas/links/link.ts";
import { subjectOfLink } from "../../schemas/links/link-names.ts";
import type { WriteToken } from "../../schemas/log/token.ts";
import type { Settle } from "../access/allowances.ts";
import { awaitWrite } from "../await-write.ts";
import { fingerprint } from "../http/fingerprint.ts";
import { Claim } from "./claim.ts";
import { findExisting, indexTargets } from "./existing-links.ts";
import { hashGivenPasswords } from "./given-passwords.ts";
import type { LinkPorts } from "./link-ports.ts";
import { parseLinkDraft, withDefaults } from "./parse-link.ts";
import { findSite } from "./sites.ts";

/** A round is lost only to a collision, which even among a billion links is one draw in 3,500. */
const MAX_ROUNDS = 10;
const SEARCHES_AT_ONCE = 8;

export interface Creation {
  apiKey: ApiKey;
  /** Gives the ids and the generated keys. A retry has the same one, and so finds its own first claims. */
  seed: Buffer;
  /** Whether the seed comes from an `Idempotency-Key`, and so may come again. */
  isRetriable: boolean;
  inputs: unknown[];
}

/** One attempt at a creation. */
interface Attempt extends Creation {
  request: LinkRequest;
  /** No earlier one is known to have reached the log. */
  isFirst: boolean;
  claims: Claim[];
  tallies: string[];
}

export interface Created {
  /** One for each input. A bad one is refused alone. */
  outcomes: ({ link: WholeLink; isExisting: boolean } | BadRequest)[];
  token: WriteToken;
}

/** Claims a key for each input. A reused alias is answered once it counts zero, or that has been waited for. */
export async function createLinks(ports: LinkPorts, creation: Creation): Promise<Created> {
  const { seed, inputs, apiKey } = creation;
  const owner = ownerOf(apiKey);
  const { hash, said } = await hashGivenPasswords(inputs, seed, apiKey.workspace);
  const asked = { id: await fingerprint([seed.toString("hex")]), print: await fingerprint(said), time: ports.now() };
  const first = creation.isRetriable ? await ports.links.readRequest(asked.id) : undefined;
  checkSameBody(asked, first);
  const request = first ?? asked;
  const siteOf = (domain?: string) => findSite(ports, apiKey.workspace, domain);
  // It may have been added a moment ago.
  const isNew = (input: unknown) => isFields(input) && typeof input.domain === "string" && !siteOf(input.domain);
  if (inputs.some(isNew)) await ports.directory.refresh();
  const rules = { policy: ports.policy, now: request.time, hash };
  const parsed = await inTurns(inputs, (input, index) =>
    orRefusal(() => new Claim({ seed, owner }, index, parseLinkDraft(input, rules, siteOf))),
  );
  const claims = parsed.filter((each) => each instanceof Claim);
  const tallies = ports.directory
    .metricsOf(apiKey.workspace)
    .filter(({ kind }) => kind !== "toggle")
    .map(({ name }) => name);
  if (first) {
    const replaced = await ports.links.readReplaced(claims.map(({ id }) => id));
    for (const claim of claims) claim.consider(replaced.get(claim.id), ports);
  }
  await lookForExisting(ports, apiKey, claims);
  await settle(ports, { ...creation, request, isFirst: first === undefined, claims, tallies });

  const reused = claims.filter(isWon).flatMap(({ outcome }) => (outcome.reused ? outcome : []));
  const token = tokenOfResets(reused, tallies.at(-1) as string, ports.partitions);
  await awaitWrite(ports, token, reused.map(subjectOfLink));
  const outcomeOf = ({ outcome, isExisting }: Claim) =>
    outcome instanceof BadRequest ? outcome : { link: outcome as WholeLink, isExisting };
  return { outcomes: parsed.map((each) => (each instanceof Claim ? outcomeOf(each) : each)), token };
}

const ownerOf = ({ workspace, user }: ApiKey): string => storedName(workspace, user);

function isWon(claim: Claim): claim is Claim & { outcome: WholeLink } {
  return claim.outcome !== undefined && !(claim.outcome instanceof BadRequest) && !claim.isExisting;
}

/** A draft with an alias needs no search, since only that key can hold its link. */
async function lookForExisting(ports: LinkPorts, apiKey: ApiKey, claims: Claim[]): Promise<void> {
  const seekers = claims.filter(({ draft, outcome }) => draft.findsExisting && draft.alias === undefined && !outcome);
  if (seekers.length === 0) return;
  await indexTargets(ports, ownerOf(apiKey));
  await sideBySide(seekers, SEARCHES_AT_ONCE, async (claim) => {
    const found = await findExisting(ports, ownerOf(apiKey), claim.draft);
    if ("link" in found) claim.takeExisting(found.link);
    else claim.meetRivals(apiKey, found.newest);
  });
}

function checkSameBody({ print }: LinkRequest, first: LinkRequest | undefined): void {
  if (first === undefined || first.print === print) return;
  throw new BadRequest("idempotency-key-reused", "This Idempotency-Key was used for different links.");
}

/** The log decides between rivals; looking first only spares it hopeless claims. Quota is kept only for those that won. */
async function settle(ports: LinkPorts, attempt: Attempt): Promise<void> {
  const { apiKey, request, claims } = attempt;
  const open = (): Claim[] => claims.filter(({ outcome }) => outcome === undefined);
  const won = (): number => claims.filter(isWon).length;
  let settleQuota: Settle | undefined;
  /** Claims that are in the log, and whose verdict has not been read. They take effect even if this attempt fails. */
  let pending = 0;
  try {
    for (let round = 0; open().length > 0; round++) {
      if (round === MAX_ROUNDS) throw new Error("A link's claim is neither won nor lost.");
      // A key that was drawn a moment ago is hardly ever taken.
      const needsNoLook = round === 0 && attempt.isFirst && claims.every(({ draft }) => draft.alias === undefined);
      const [holders, first] = needsNoLook ? [new Map<string, Link>()] : await look(ports, attempt, open());
      pending = 0;
      // Another body may have come at the same time, and have reached the log first.
      checkSameBody(request, first);
      const asking = open().filter((claim) => claim.consider(holders.get(claim.key), ports));
      if (asking.length === 0) continue;
      settleQuota ??= await ports.limiter.reserveLinks(apiKey, request.id + request.print, won() + open().length);
      await ports.submit(await inTurns(asking, (claim) => commandFor(ports, claim, attempt))).catch((error) => {
        if (error instanceof Outage && error.code === "undecided") pending = asking.length;
        throw error;
      });
      pending = asking.length;
    }
  } finally {
    await settleQuota?.(won() + pending);
  }
}

function look({ links }: LinkPorts, { isRetriable, request }: Attempt, claims: Claim[]) {
  return Promise.all([
    links.readStored(claims.map(({ key }) => key)),
    isRetriable ? links.readRequest(request.id) : undefined,
  ]);
}

function commandFor({ policy, now }: LinkPorts, claim: Claim, attempt: Attempt): Command {
  const { id, key, draft, replaces } = claim;
  const time = now();
  const body = {
    owner: ownerOf(attempt.apiKey),
    domain: draft.site.domain,
    settings: withDefaults(draft, { policy, now: time }),
    replaces: replaces?.claim ?? null,
    resets: replaces ? attempt.tallies : [],
    request: attempt.isRetriable ? attempt.request : undefined,
  };
  return createLinkCommand({ id, time, key }, body);
}
