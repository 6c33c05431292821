import { Command } from "commander";
import { replay, replayFrom } from "../../app/batch/batch-runs.ts";
import type { Foundation } from "../../app/installation.ts";
import { openArchive } from "../../app/open-archive.ts";
import { locateArchive } from "../../app/settings/settings.ts";
import { Variables } from "../../app/settings/variables.ts";
import { Archive } from "../../batch/archive/archive.ts";
import type { Reconciled } from "../../core/audit/runs.ts";
import { BadRequest } from "../../core/errors.ts";
import { TOPICS } from "../../schemas/avro.ts";
import { plural } from "../../schemas/text.ts";
import { withFoundation } from "../action.ts";

export const replayCommand = new Command("replay")
  .description("rebuild live and history from the archive")
  .option("--from <archive>", "another installation's archive, as a folder or a URL; this one must have no events yet")
  .action(({ from }: { from?: string }, command: Command) =>
    withFoundation(command, async (foundation) => {
      const { run, events } = await (from === undefined ? replay(foundation) : replayOther(foundation, from));
      return { json: { run, events }, text: `${plural(events, "event")} replayed` };
    }),
  );

async function replayOther(foundation: Foundation, from: string): Promise<Reconciled> {
  const { settings, logger, engine } = foundation;
  const source = await openArchive(
    { ...settings, ...locateArchive(from, "--from", new Variables(process.env)) },
    logger,
  );
  try {
    const archive = new Archive(source.store, engine);
    for (const topic of TOPICS)
      if ((await archive.files(topic)).length > 0) return await replayFrom(foundation, archive);
    throw new BadRequest(
      "no-archive",
      `${from} is not an archive. Name the folder that holds activity/ and commands/.`,
    );
  } finally {
    await source.close();
  }
}
