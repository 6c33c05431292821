import type { Kafka } from "kafkajs";
import { takingTurns } from "../../core/retry.ts";
import { withDeadline } from "../deadline.ts";

/** How long a broker that says nothing is waited for, while there is another to try. */
const SEED_MS = 4000;

interface Client {
  connect(): Promise<void>;
  disconnect(): Promise<void>;
}

/** The listed brokers, any of which tells of the others. Without its own retries, kafkajs would only try the first. */
export class KafkaSeeds {
  private readonly withSeed;

  /** Each is set up with one broker. */
  constructor(seeds: Kafka[]) {
    this.withSeed = takingTurns(seeds);
  }

  /** Each call starts at the next, so that a broker with an old picture of the cluster is not asked for ever. */
  connect<T extends Client>(clientOf: (seed: Kafka) => T): Promise<T> {
    return this.withSeed(async (seed, isLast) => {
      const client = clientOf(seed);
      const connecting = client.connect();
      try {
        await (isLast ? connecting : withDeadline(SEED_MS, () => connecting));
        return client;
      } catch (error) {
        void connecting.finally(() => client.disconnect()).catch(() => {});
        throw error;
      }
    });
  }
}
