import { Command } from "commander";
import { Archive } from "../../batch/archive.ts";
import { BadRequest } from "../../core/errors.ts";
import { FolderStore } from "../../infra/archive/folder-store.ts";
import { TOPICS } from "../../schemas/avro.ts";
import { withFoundation } from "../action.ts";
import { replay, replayFrom } from "../batch-runs.ts";
import type { Foundation } from "../installation.ts";
import { plural } from "../output.ts";

export const replayCommand = new Command("replay")
  .description("rebuild live and history from the archive")
  .option("--from <folder>", "another installation's archive; this one must have no events yet")
  .action(({ from }: { from?: string }, command: Command) =>
    withFoundation(command, async (foundation) => {
      const { run, events } = await (from === undefined
        ? replay(foundation)
        : replayFrom(foundation, await archiveAt(foundation, from)));
      return { json: { run, events }, text: `${plural(events, "event")} replayed` };
    }),
  );

async function archiveAt({ workspace }: Foundation, folder: string): Promise<Archive> {
  const archive = new Archive(new FolderStore(folder), workspace);
  for (const topic of TOPICS) if ((await archive.files(topic)).length > 0) return archive;
  throw new BadRequest(
    "no-archive",
    `${folder} is not an archive. Name the folder that holds activity/ and commands/.`,
  );
}
