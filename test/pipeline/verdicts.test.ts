import { expect, onTestFinished, test } from "vitest";
import { readProgress } from "../../core/commands/command-progress.ts";
import { appendCommands } from "../../core/commands/submit-commands.ts";
import { CommandProcessor } from "../../processors/commands/command-processor.ts";
import { COMMANDS_CHECKPOINT_KEY, linkKey, ownerRows } from "../../schemas/history-keys.ts";
import { decodePointer } from "../../schemas/history-values.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { openApi, TARGET } from "../support/api.ts";
import { create, update } from "../support/link-commands.ts";
import { collect } from "../support/stores.ts";
import { Crash, openWorld } from "../support/world.ts";

const isCheckpoint = ([row]) => row?.key === COMMANDS_CHECKPOINT_KEY;

async function openProcessor() {
  const world = await openWorld();
  const processor = new CommandProcessor(world.installation);
  onTestFinished(() => processor.close());
  const decide = async (...commands) => {
    await appendCommands(world.installation, commands);
    return processor.step(5000);
  };
  /** The next checkpoint is not written until the function that is given back is called. */
  function holdCheckpoint(write = (put) => put()) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    world.onNext("history.put", (put) => released.then(() => write(put)), isCheckpoint);
    onTestFinished(release);
    return release;
  }
  const claimsOf = async (...keys) =>
    [...(await new LinkResolver(world.installation).readStored(keys)).values()].map(({ claim }) => claim);
  return { world, processor, decide, holdCheckpoint, claimsOf };
}

test("new links are announced before the checkpoint has moved, and an edit only after", async () => {
  const { world, decide, holdCheckpoint } = await openProcessor();
  const announced = world.watch("verdicts.announce");
  const release = holdCheckpoint();
  const positions = [await decide(create("a")), await decide(create("b"))];
  expect(announced.flat()).toEqual(positions);
  expect((await readProgress(world.stores.history)).checkpoint).toBeLessThan(positions[0]);

  let checkpointThen;
  world.hooks.set("verdicts.announce", () => (checkpointThen = readProgress(world.backing.history)));
  const edited = decide(update("a"));
  release();
  expect(await edited).toBe((await checkpointThen).checkpoint);
});

test("a rival is not decided by a history that may have lost the first claim", async () => {
  const { world, processor, decide, holdCheckpoint, claimsOf } = await openProcessor();
  const { history } = world.stores;
  const [checkpoint] = (await history.get([COMMANDS_CHECKPOINT_KEY])).values();
  const release = holdCheckpoint(() => Promise.reject(new Crash()));
  await decide(create("a"));
  // As when it is restored from a backup that was made just before.
  await world.wipe("history");
  await world.backing.history.put([checkpoint]);
  const rival = decide(create("a", "rival"));
  // Time enough to decide it, for a processor that did not wait.
  setTimeout(release, 500);
  await expect(rival).rejects.toThrow(Crash);
  await processor.step(0);
  expect(await claimsOf("a")).toEqual(["a"]);
});

test("a new link whose row was written without its index is indexed when it is decided again", async () => {
  const { world, processor, decide } = await openProcessor();
  const isLink = ({ key }) => key === linkKey("a");
  const tear = (put, rows) => put(rows.filter(isLink)).then(() => Promise.reject(new Crash()));
  world.onNext("history.put", tear, (rows) => rows.some(isLink));
  await expect(decide(create("a"))).rejects.toThrow(Crash);
  await processor.step(0);
  const listed = await collect(world.stores.history.scan(ownerRows("u")));
  expect(listed.map(({ value }) => decodePointer(value).claim)).toEqual(["a"]);
});

test("a link is answered for when it is announced, and by asking history when it is not", async () => {
  const { world, shorten, visit } = await openApi();
  await shorten();
  world.hooks.set("verdicts.announce", () => {});
  expect(await visit((await shorten()).key)).toMatchObject({ location: TARGET });

  world.hooks.clear();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  world.hooks.set("history.put", (put, rows) => (isCheckpoint(rows) ? released.then(() => put()) : put()));
  const made = await shorten().finally(release);
  expect(await visit(made.key)).toMatchObject({ location: TARGET });
});
