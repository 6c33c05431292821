import { FIRST_PROGRESS, readProgress } from "../../core/commands/command-progress.ts";
import { decideCommands } from "../../core/commands/decide-commands.ts";
import { Scheduler } from "./scheduler.ts";

/** Has the commands decided by three processors at a time, which take batches of any size, pause and crash. */
export async function decideInRace(stores, commands, random) {
  const scheduler = new Scheduler(random);
  scheduler.severity = 5;
  const decideSome = async (wrap) => {
    const history = wrap("history", () => stores.history);
    const progress = (await readProgress(history)) ?? FIRST_PROGRESS;
    const batch = commands.filter(({ position }) => position >= progress.checkpoint).slice(0, random.int(1, 8));
    await decideCommands({ ...stores, history }, progress, batch, { position: progress.checkpoint + batch.length });
  };
  while ((await readProgress(stores.history))?.checkpoint !== commands.at(-1).position + 1) {
    if (scheduler.actors.length < 3) await scheduler.spawn("decide", decideSome);
    await scheduler.step();
  }
  scheduler.isCalm = true;
  while (scheduler.actors.length > 0) await scheduler.step();
}
