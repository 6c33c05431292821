import { Decoder, Encoder, type RawBroker, READ_COMMITTED, requests } from "./kafkajs-internals.ts";

/**
 * A broker that has just become leader may not know yet that its last records are committed, and a fetch then reports an
 * end of the log that is too early. It refuses ListOffsets until it knows. So a reader takes the leader's epoch from that
 * request, and names it in each fetch, which fails once the partition has changed hands.
 *
 * A log loses its end only between two epochs. Their numbers can repeat when a broker is restored from a copy, so each
 * epoch that is learned over a new connection counts as a new term.
 */

/** The first that has the epoch. kafkajs stops at the one before, whose errors are read in the same way. */
const LIST_OFFSETS_VERSION = 4;
const [A_CLIENT, ANY_EPOCH, LATEST] = [-1, -1, -1];

type Epochs = Map<number, { epoch: number; term: number }>;

export class LeaderEpochs {
  private readonly topic: string;
  /** A failure replaces the brokers' objects, and so forgets these. */
  private readonly known = new WeakMap<RawBroker, Epochs>();
  private terms = 0;

  constructor(topic: string) {
    this.topic = topic;
  }

  /** By partition. Throws unless the broker leads them all, and knows where each ends. */
  async of(broker: RawBroker, partitions: number[]): Promise<Epochs> {
    const epochs: Epochs = this.known.get(broker) ?? new Map();
    this.known.set(broker, epochs);
    const unknown = partitions.filter((partition) => !epochs.has(partition));
    if (unknown.length > 0) {
      for (const { partition, epoch } of await listEpochs(broker, this.topic, unknown)) {
        epochs.set(partition, { epoch, term: ++this.terms });
      }
    }
    return epochs;
  }
}

async function listEpochs(broker: RawBroker, topic: string, partitions: number[]) {
  const exchange = requests.ListOffsets.protocol({ version: LIST_OFFSETS_VERSION - 1 })({ topics: [] });
  const asked = partitions.map((each) => new Encoder().writeInt32(each).writeInt32(ANY_EPOCH).writeInt64(LATEST));
  const topics = [new Encoder().writeString(topic).writeArray(asked)];
  const encode = async () => new Encoder().writeInt32(A_CLIENT).writeInt8(READ_COMMITTED).writeArray(topics);
  const reply = await broker.connectionPool.send<{
    responses: { partitions: { partition: number; epoch: number }[] }[];
  }>({
    request: { ...exchange.request, apiVersion: LIST_OFFSETS_VERSION, encode },
    response: { ...exchange.response, decode: decodeListed },
  });
  return reply.responses.flatMap((each) => each.partitions);
}

function decodeListed(bytes: Buffer): object {
  const reply = new Decoder(bytes);
  const partition = () => ({
    partition: reply.readInt32(),
    errorCode: reply.readInt16(),
    timestamp: reply.readInt64(),
    offset: reply.readInt64(),
    epoch: reply.readInt32(),
  });
  return {
    clientSideThrottleTime: reply.readInt32(),
    responses: reply.readArray(() => ({ topic: reply.readString(), partitions: reply.readArray(partition) })),
  };
}
