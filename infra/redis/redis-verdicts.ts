import { EventEmitter } from "node:events";
import type { Verdicts } from "../../core/ports/verdicts.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { RedisConnection } from "./redis-connection.ts";

/** Over a channel, which a Redis Cluster passes on to all of its nodes. A user who may use none only waits longer. */
export class RedisVerdicts implements Verdicts {
  private readonly redis: RedisConnection;
  private readonly channel: string;
  private readonly heard = new EventEmitter<{ verdict: [Position] }>().setMaxListeners(0);
  private isSubscribed = false;

  constructor(redis: RedisConnection) {
    this.redis = redis;
    // Unlike keys, channels are shared by all databases of a server.
    this.channel = `${redis.prefix}:verdicts${redis.database ? `:${redis.database}` : ""}`;
  }

  announce(decidedUpTo: Position): void {
    this.redis.call((redis) => redis.publish(this.channel, String(decidedUpTo))).catch(() => {});
  }

  listen(listener: (decidedUpTo: Position) => void): () => void {
    if (!this.isSubscribed) this.redis.subscribe(this.channel, (text) => this.heard.emit("verdict", Number(text)));
    this.isSubscribed = true;
    this.heard.on("verdict", listener);
    return () => this.heard.off("verdict", listener);
  }
}
