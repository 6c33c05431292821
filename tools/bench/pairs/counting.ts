import { checkCountsOf } from "../check-counts.ts";
import { clicksOf, fillLog } from "../fill-log.ts";
import { countWithIncrements } from "../peers/awaited-increments.ts";
import { countWithStreams } from "../peers/kafka-streams.ts";
import { type Bench, type Figures, inRounds } from "../rounds.ts";
import { stageFigures } from "../stages.ts";

const [SERIES, BREAKDOWNS] = ["live, totals and series", "live, all breakdowns"];
const [STREAMS, SLOW_STREAMS, INCREMENTS] = ["Kafka Streams, 100 ms", "Kafka Streams, 1 s", "awaited HINCRBY"];

/** A backlog of clicks, from the log into an empty live store. The peers need the real servers. */
export function measureCounting(bench: Bench): Promise<void> {
  const { events } = bench;
  const traffic = clicksOf(bench);

  async function count(hasBreakdowns: boolean) {
    await bench.emptyRedis();
    const env = bench.installation();
    const expected = await fillLog(env, { ...traffic, hasBreakdowns });
    const figures = await stageFigures(env, "live", events);
    await checkCountsOf(env, expected);
    return { env, expected, figures };
  }

  return inRounds(bench, { [SERIES]: [STREAMS, SLOW_STREAMS], [BREAKDOWNS]: [INCREMENTS] }, async () => {
    const { env, expected, figures } = await count(false);
    const round: Record<string, Figures> = { [SERIES]: figures, [BREAKDOWNS]: (await count(true)).figures };
    if (bench.mode !== "cluster") return round;
    round[INCREMENTS] = await countWithIncrements(env, traffic);
    round[STREAMS] = await countWithStreams(env, { events, expected, commitMs: 100 });
    round[SLOW_STREAMS] = await countWithStreams(env, { events, expected, commitMs: 1000 });
    return round;
  });
}
