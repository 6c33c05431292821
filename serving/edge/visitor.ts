import { hash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Traits } from "../../core/links/routing.ts";
import { clientAddress } from "../../producers/events/client-address.ts";
import { preferredLanguage } from "../../producers/events/language.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import { type AgentVerdict, judgeVisitor } from "../../producers/events/user-agent.ts";
import type { Link } from "../../schemas/links/link.ts";
import { clientCountry, type OriginRules } from "./origin.ts";

/** What a request says of whoever follows a link. */
export class Visitor implements Traits {
  readonly address: string;
  readonly userAgent: string;
  readonly agent: AgentVerdict;
  readonly country: string | null;
  readonly device: string | null;
  readonly os: string | null;
  referrer: string | null;
  private readonly acceptedLanguages: string | undefined;
  private readonly claim: string;
  private preferred: string | null | undefined;

  constructor(origin: OriginRules, request: IncomingMessage, { claim }: Link) {
    const { referer, "user-agent": userAgent = "", "x-forwarded-for": forwardedFor } = request.headers;
    this.address = clientAddress(request.socket.remoteAddress, forwardedFor?.toString(), origin.isProxy);
    this.userAgent = userAgent;
    this.agent = judgeVisitor(userAgent);
    this.country = clientCountry(request, this.address, origin);
    this.device = this.agent.device;
    this.os = this.agent.os;
    this.referrer = referer === undefined ? null : referrerHost(referer);
    this.acceptedLanguages = request.headers["accept-language"];
    this.claim = claim;
  }

  get language(): string | null {
    if (this.preferred === undefined) this.preferred = preferredLanguage(this.acceptedLanguages);
    return this.preferred;
  }

  /** With no salt and no cookie, so that it is the same on every edge and every day. It is stored nowhere. */
  get lot(): number {
    const drawn = hash("sha256", `${this.claim}\n${this.address}\n${this.userAgent}`);
    return Number.parseInt(drawn.slice(0, 8), 16) / 2 ** 32;
  }
}
