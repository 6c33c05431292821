import { Command } from "commander";
import { recordGaps } from "../../batch/whole-log.ts";
import { withFoundation } from "../action.ts";
import { replay } from "../batch-runs.ts";
import { table } from "../output.ts";

export const acceptGapsCommand = new Command("accept-gaps")
  .description("give up on records that the log deleted before they were archived, and replay the rest")
  .action((_options, command: Command) =>
    withFoundation(command, async (foundation) => {
      const gaps = await recordGaps(foundation);
      const { events } = await replay(foundation);
      const rows = gaps.map(({ topic, partition, firstOffset, nextOffset }) => [
        topic,
        partition,
        firstOffset,
        nextOffset - 1,
      ]);
      const text =
        gaps.length > 0 ? table(["topic", "partition", "first lost", "last lost"], rows) : "The archive lacks nothing.";
      return { json: { gaps, events }, text };
    }),
  );
