import { Command } from "commander";
import { replay } from "../../app/batch/batch-runs.ts";
import { trustFiles } from "../../batch/archive/prove-files.ts";
import { acceptLosses, type Losses } from "../../batch/repair/accept-losses.ts";
import { TOPICS } from "../../schemas/avro.ts";
import { withFoundation } from "../action.ts";
import { table } from "../output.ts";

export const acceptGapsCommand = new Command("accept-gaps")
  .description("give up on what the log, the archive or the registry has lost for good, and replay the rest")
  .option("--trust-archive", "take this archive as the installation's and as right, even where history has more", false)
  .action(({ trustArchive }: { trustArchive: boolean }, command: Command) =>
    withFoundation(command, async (foundation) => {
      if (trustArchive) {
        await foundation.ownArchive.adopt();
        for (const topic of TOPICS) await trustFiles(foundation, topic);
      }
      const schemas = await foundation.schemas.acceptLoss();
      const losses = await acceptLosses({ ...foundation, trustsArchive: trustArchive });
      const { gaps, truncations } = losses;
      // Counting waits for this, so a log that has only lost an end does not cost a replay of its other partitions.
      const isOnlyTruncated = truncations.length > 0 && gaps.length === 0 && !trustArchive;
      const truncated = truncations.flatMap(({ topic, partition }) => (topic === "activity" ? partition : []));
      const { events } = await replay(foundation, isOnlyTruncated ? truncated : undefined);
      return {
        json: { ...losses, schemas, events },
        text: describe(losses, schemas, trustArchive) || "The archive lacks nothing.",
      };
    }),
  );

function describe({ gaps, truncations, rewritten }: Losses, schemas: number[], trustArchive: boolean): string {
  const rows = gaps.map(({ topic, partition, firstOffset, nextOffset }) => [
    topic,
    partition,
    firstOffset,
    nextOffset - 1,
  ]);
  return [
    ...(gaps.length > 0 ? [table(["topic", "partition", "first lost", "last lost"], rows)] : []),
    ...truncations.map(
      ({ topic, partition, offset }) =>
        `Partition ${partition} of ${topic} had lost records before offset ${offset}, and goes on.`,
    ),
    ...rewritten.map((name) => `${name} was damaged, and is replaced by what the log has.`),
    ...(trustArchive ? ["Repeat any erasure that this archive may lack, or whose person the log still has."] : []),
    ...schemas.map((id) => `The registry is no longer expected to have schema ${id}.`),
  ].join("\n");
}
