import { createHmac, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import ipaddr from "ipaddr.js";
import readBody from "raw-body";
import { BadRequest, OverLimit } from "../../core/errors.ts";
import { MAX_PASSWORD_LENGTH, MINUTE_MS } from "../../core/limits.ts";
import { isPassword, normalPassword } from "../../core/links/passwords.ts";
import { sharedQueue } from "../../core/queue.ts";
import { TextCache } from "../../core/text-cache.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import type { Limiter } from "../access/allowances.ts";
import type { Visitor } from "./visitor.ts";
import type { VisitorSalts } from "./visitor-salts.ts";

const WINDOW_MS = 10 * MINUTE_MS;
/** From one network in a window. A limit on a link as a whole would let anybody lock its visitors out. */
const WRONG_GUESSES = { atOneLink: 10, atAllLinks: 100 };
/** For each link. */
const HASHES = { running: 1, waiting: 10 };
/** The longest password with every byte escaped, and a referrer. */
const MAX_FORM_BYTES = 16 * MAX_PASSWORD_LENGTH;

/** The visitor is shown the form. */
export class PasswordNeeded extends BadRequest {
  /** The form keeps it, since the request that it makes comes from the link itself. */
  readonly referrer: string | null;

  constructor(isWrong: boolean, referrer: string | null) {
    const message = isWrong
      ? "The password is wrong."
      : "This link needs a password. POST it as the form field password.";
    super(isWrong ? "wrong-password" : "password-needed", message);
    this.referrer = referrer;
  }
}

interface Ports {
  limiter: Limiter;
  salts: VisitorSalts;
  now: () => number;
}

/** Lets in whoever sends a link's password. A right one is hashed slowly once in each process, however many bring it. */
export class PasswordGate {
  private readonly ports: Ports;
  private readonly inQueue = sharedQueue(HASHES, "Too many passwords are being tried. Try again shortly.");
  private readonly secret = randomBytes(32);
  /** By a guess's print: those that are right, and those that are being checked. */
  private readonly verdicts = new TextCache<Promise<boolean>>({ max: 10_000 });

  constructor(ports: Ports) {
    this.ports = ports;
  }

  async check(request: IncomingMessage, visitor: Visitor, link: WholeLink): Promise<void> {
    if (request.method !== "POST") throw new PasswordNeeded(false, visitor.referrer);
    const form = await readForm(request);
    visitor.referrer = form.has("from") ? referrerHost(form.get("from") as string) : visitor.referrer;
    const guess = form.get("password");
    if (!guess || !(await this.isRight(guess, visitor.address, link)))
      throw new PasswordNeeded(Boolean(guess), visitor.referrer);
  }

  /** A guess is counted before it is checked, so that many at once are limited too, and is given back if it is right. */
  private async isRight(guess: string, address: string, link: WholeLink): Promise<boolean> {
    const hash = link.settings.password as string;
    const print = createHmac("sha256", this.secret)
      .update(`${hash}\n${normalPassword(guess)}`)
      .digest("base64");
    const count = this.counterFor(address, link);
    const known = this.verdicts.get(print);
    if (known) {
      // Whoever has no guess left must not learn that this one was right.
      await count(0);
      return known.catch(() => this.isRight(guess, address, link));
    }
    const verdict = count(1).then(() => this.inQueue(link.key, () => isPassword(guess, hash)));
    const settled = verdict.then(
      async (isRight) => {
        if (isRight) await count(-1);
        else this.verdicts.delete(print);
        return isRight;
      },
      (error) => {
        this.verdicts.delete(print);
        throw error;
      },
    );
    this.verdicts.set(print, settled);
    return settled;
  }

  /** Its function adds to the network's guesses. It throws if there was none left, unless it takes one back. */
  private counterFor(address: string, { key }: WholeLink): (amount: number) => Promise<void> {
    const { limiter, salts } = this.ports;
    const now = this.ports.now();
    const spent = (link: string, amount: number): Promise<number> =>
      limiter.add(
        `guesses:${salts.hash(now, link, networkOf(address), "")}:${Math.floor(now / WINDOW_MS)}`,
        amount,
        WINDOW_MS,
      );
    return async (amount) => {
      const [atOne, atAll] = await Promise.all([spent(key, amount), spent("", amount)]);
      if (amount < 0 || (atOne - amount < WRONG_GUESSES.atOneLink && atAll - amount < WRONG_GUESSES.atAllLinks)) return;
      // A guess that is refused was none.
      await Promise.all([spent(key, -amount), spent("", -amount)]);
      throw new OverLimit("too-many-guesses", "Too many wrong passwords were tried.", WINDOW_MS - (now % WINDOW_MS));
    };
  }
}

/** One subscriber has a whole /64 of IPv6. */
function networkOf(address: string): string {
  return ipaddr.IPv6.isValid(address) ? ipaddr.IPv6.parse(address).parts.slice(0, 4).join(":") : address;
}

async function readForm(request: IncomingMessage): Promise<URLSearchParams> {
  const body = await readBody(request, { limit: MAX_FORM_BYTES, encoding: "utf8" }).catch(({ status }) => {
    throw status === 413
      ? new BadRequest("body-too-large", `A password's form is at most ${MAX_FORM_BYTES} bytes.`)
      : new BadRequest("invalid-request", "The form did not arrive whole.");
  });
  return new URLSearchParams(body);
}
