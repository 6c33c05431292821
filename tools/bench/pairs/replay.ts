import { checkCountsOf } from "../check-counts.ts";
import { clicksOf, fillLog } from "../fill-log.ts";
import { sendWithKafkajs } from "../peers/kafkajs-send.ts";
import { type Bench, type Figures, inRounds } from "../rounds.ts";
import { archiveOf, runStage, stageFigures } from "../stages.ts";

const [IN_PLACE, FROM, PEER] = ["replay, in place", "replay --from", "kafkajs sending"] as const;

export async function measureReplay(bench: Bench): Promise<void> {
  const env = bench.installation();
  const expected = await fillLog(env, clicksOf(bench));
  await runStage(env, "replay");
  await inRounds(bench, {}, async () => {
    const figures = await stageFigures(env, "replay", bench.events);
    await checkCountsOf(env, expected);
    return { [IN_PLACE]: figures };
  });
}

export async function measureReplayFrom(bench: Bench): Promise<void> {
  const source = bench.installation();
  const expected = await fillLog(source, clicksOf(bench));
  await runStage(source, "archive");
  await inRounds(bench, { [FROM]: [PEER] }, async () => {
    await bench.emptyRedis();
    const env = bench.installation();
    const round: Record<string, Figures> = { [FROM]: await stageFigures(env, FROM, bench.events, archiveOf(source)) };
    await checkCountsOf(env, expected);
    if (bench.mode === "cluster") round[PEER] = await sendWithKafkajs(env, clicksOf(bench));
    return round;
  });
}
