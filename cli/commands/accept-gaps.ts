import { Command } from "commander";
import { type Accepted, acceptGaps } from "../../app/batch/accept-gaps.ts";
import { plural } from "../../schemas/text.ts";
import { withFoundation } from "../action.ts";
import { table } from "../output.ts";

export const acceptGapsCommand = new Command("accept-gaps")
  .description("give up on what a spool, the log, the archive or the registry has lost for good, and replay the rest")
  .option("--trust-archive", "take this archive as the installation's and as right, even where history has more", false)
  .action(({ trustArchive }: { trustArchive: boolean }, command: Command) =>
    withFoundation(command, async (foundation) => {
      const accepted = await acceptGaps(foundation, trustArchive);
      return { json: accepted, text: describe(accepted, trustArchive) || "The archive lacks nothing." };
    }),
  );

function describe(
  { gaps, truncations, rewritten, schemas, spool, lostClicks }: Accepted,
  trustArchive: boolean,
): string {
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
    ...spool.map(
      ({ file, bytes }) => `${plural(bytes, "byte")} of ${file} could not be read, and their events are lost.`,
    ),
    ...(lostClicks > 0 ? [`The loss of up to ${plural(lostClicks, "click")} is accepted.`] : []),
  ].join("\n");
}
