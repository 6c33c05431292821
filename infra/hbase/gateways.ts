import { Outage } from "../../core/errors.ts";
import { type HttpCall, HttpClient, type HttpReply } from "../http-client.ts";
import { type ServerAddress, type Tls, unavailable, urlsIn } from "../server-address.ts";
import { Breaker } from "./breaker.ts";

export interface Gateway {
  call(call: HttpCall): Promise<HttpReply>;
  parse<T>(reply: HttpReply): T;
  /** For an answer that is well formed, and cannot be right. */
  failure(cause: string): Error;
}

/** The REST gateways of one HBase. They keep no state but open scanners, so any of them can take any piece of work. */
export class Gateways {
  private readonly all: { server: ServerAddress; http: HttpClient; breaker: Breaker }[];
  private turn = 0;

  /** `probe` is a call that only a gateway which reaches HBase answers. */
  constructor(urls: string, tls: Tls, probe: HttpCall) {
    this.all = urlsIn(urls).map((address) => {
      const server = { name: "HBase", address, setting: "TALLYHOUSE_HBASE_URL" };
      const http = new HttpClient(server, tls);
      return { server, http, breaker: new Breaker(() => http.call(probe)) };
    });
  }

  /** Runs the task on the gateway whose turn it is, and then on the next if that fails. It must be safe to repeat. */
  async use<T>(task: (gateway: Gateway) => Promise<T>): Promise<T> {
    const first = this.turn++ % this.all.length;
    let failure: unknown;
    for (const { server, http, breaker } of [...this.all.slice(first), ...this.all.slice(0, first)]) {
      try {
        return await task({
          call: (call) => breaker.guard(() => http.call(call)),
          parse: (reply) => http.parse(reply),
          failure: (cause) => unavailable(server, cause),
        });
      } catch (error) {
        if (!(error instanceof Outage)) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  async close(): Promise<void> {
    for (const { breaker } of this.all) breaker.close();
    await Promise.all(this.all.map(({ http }) => http.close()));
  }
}
