import kafkajs from "kafkajs";
import type { Environment } from "../../../app/settings/variables.ts";
import { sum } from "../../../core/collections.ts";
import { type Figures, secondsOf } from "../rounds.ts";
import { madeUpEvents, type Traffic } from "../traffic.ts";

const CALLS = 100;
/** More in a call is slower. */
const RECORDS_PER_CALL = 1000;
const PARTITIONS = 8;
/** As long as a click with its breakdowns. */
const VALUE = Buffer.alloc(110);

/** The most that kafkajs's own producer sends, given records that are ready. */
export async function sendWithKafkajs(env: Environment, traffic: Traffic): Promise<Figures> {
  const kafka = new kafkajs.Kafka({
    brokers: [env.TALLYHOUSE_KAFKA_BROKERS as string],
    logLevel: kafkajs.logLevel.NOTHING,
  });
  const [admin, producer] = [
    kafka.admin(),
    kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner }),
  ];
  const topic = `${env.TALLYHOUSE_NAMESPACE}-sent`;
  const events = CALLS * RECORDS_PER_CALL;
  const pages = [...madeUpEvents({ ...traffic, events }, new Map(), RECORDS_PER_CALL)];
  const calls = pages.map((page) => page.map(({ subject }) => ({ key: subject, value: VALUE })));
  try {
    await Promise.all([admin.connect(), producer.connect()]);
    await admin.createTopics({ topics: [{ topic, numPartitions: PARTITIONS }], waitForLeaders: false });
    // This one waits for the topic's leaders.
    await producer.send({ topic, messages: [{ value: VALUE }] });
    const seconds = await secondsOf(async () => {
      for (const messages of calls) await producer.send({ topic, messages, acks: -1 });
    });
    const held = sum((await admin.fetchTopicOffsets(topic)).map(({ high }) => Number(high))) - 1;
    if (held !== events) throw new Error(`kafkajs sent ${held} records, not ${events}.`);
    return { perSecond: events / seconds };
  } finally {
    await Promise.all([admin.disconnect(), producer.disconnect()]);
  }
}
