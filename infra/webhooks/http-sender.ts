import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type { LookupFunction } from "node:net";
import { Webhook as Signer } from "standardwebhooks";
import { Agent, buildConnector, request } from "undici";
import type { Posting, WebhookSender } from "../../core/ports/webhook-sender.ts";
import { addressIn, type MayCall, NOT_ALLOWED } from "../../core/webhooks/addresses.ts";

/** From the look-up of its name to the end of its answer. */
const ATTEMPT_MS = 10_000;
/** Of an answer. Beyond this the connection is dropped. Nothing of it is kept. */
const MAX_READ_BYTES = 64 * 1024;

export type Resolve = (hostname: string) => Promise<LookupAddress[]>;

class AddressRefused extends Error {
  constructor() {
    super(`The receiver's address ${NOT_ALLOWED}`);
  }
}

/** Judges the very addresses that a socket is given, so a name cannot pass as one and connect as another. */
export class HttpSender implements WebhookSender {
  private readonly agent: Agent;
  private readonly attemptMs: number;

  constructor(mayCall: MayCall, resolve: Resolve = (name) => lookup(name, { all: true }), attemptMs = ATTEMPT_MS) {
    this.attemptMs = attemptMs;
    const connect = buildConnector({ lookup: guardedLookup(mayCall, resolve), timeout: attemptMs });
    this.agent = new Agent({
      connect(options, done) {
        // Node looks up no host that is an address.
        const address = addressIn(options.hostname);
        if (address === undefined || mayCall(address)) connect(options, done);
        else queueMicrotask(() => done(new AddressRefused(), null));
      },
    });
  }

  /** `request` follows no redirect. */
  async send({ url, secret, id, body }: Posting, stopping: AbortSignal): Promise<string | null> {
    const time = new Date();
    const headers = {
      "content-type": "application/json",
      "user-agent": "Tallyhouse-Webhooks",
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(time.getTime() / 1000)),
      "webhook-signature": new Signer(secret).sign(id, time, body),
    };
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, this.attemptMs);
    stopping.addEventListener("abort", abort);
    try {
      const { signal } = attempt;
      const answered = request(url, { method: "POST", headers, body, dispatcher: this.agent, signal });
      // A request that has no connection yet does not end at its signal.
      const answer = await Promise.race([answered, once(signal, "abort").then(() => Promise.reject(signal.reason))]);
      await answer.body.dump({ limit: MAX_READ_BYTES }).catch(() => {});
      return answer.statusCode >= 200 && answer.statusCode < 300 ? null : `The answer was ${answer.statusCode}`;
    } catch (error) {
      if (error instanceof AddressRefused) return error.message;
      if (attempt.signal.aborted) return `No answer within ${this.attemptMs / 1000} s`;
      // Its message may name an address of the operator's network.
      return `The request failed with ${(error as NodeJS.ErrnoException).code ?? (error as Error).name}`;
    } finally {
      clearTimeout(timer);
      stopping.removeEventListener("abort", abort);
    }
  }

  close(): Promise<void> {
    return this.agent.destroy();
  }
}

/** One look-up of a name at a time, since each holds one of the few threads that Node has for them. */
function guardedLookup(mayCall: MayCall, resolve: Resolve): LookupFunction {
  const underWay = new Map<string, Promise<LookupAddress[]>>();
  return (hostname, { all }, done) => {
    const found = underWay.get(hostname) ?? resolve(hostname).finally(() => underWay.delete(hostname));
    underWay.set(hostname, found);
    found.then(
      (addresses) => {
        const allowed = addresses.filter(({ address }) => mayCall(address));
        const [first] = allowed;
        if (!first) done(new AddressRefused(), []);
        else done(null, all ? allowed : first.address, first.family);
      },
      (error) => done(error, []),
    );
  };
}
