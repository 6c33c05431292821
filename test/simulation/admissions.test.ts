import { expect, test } from "vitest";
import { FIRST_PROGRESS } from "../../core/commands/command-progress.ts";
import { admissionOf } from "../../core/links/link-commands.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { command, create } from "../support/link-commands.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { newStores } from "../support/stores.ts";
import { times } from "../support/world.ts";
import { decideInRace } from "./racing-deciders.ts";

/** Visitors, some of whose commands the log has twice, among changes of the limit. And who a plain reading lets in. */
function randomVisits(random) {
  const [asked, admitted] = [[], new Set()];
  let maxVisits = null;
  const commands = times(80, (at) => {
    if (at % 16 === 0) {
      maxVisits = at > 0 && random.chance(0.2) ? null : random.int(1, admitted.size + 12);
      return command("update.v2", "a", { claim: "a", changes: { maxVisits } });
    }
    const isRepeat = asked.length > 0 && random.chance(0.25);
    const visit = isRepeat ? random.pick(asked) : command("admit", "a", { claim: "a", workspace: "default" });
    if (!isRepeat) asked.push(visit);
    if (admitted.size < (maxVisits ?? 0)) admitted.add(admissionOf(visit));
    return visit;
  });
  const placed = [create("a"), ...commands].map((command, at) => ({
    command,
    position: FIRST_PROGRESS.checkpoint + at,
  }));
  return { placed, asked: asked.map(admissionOf), admitted };
}

test.each(times(20, (index) => index + 1))(
  "seed %i: racing and crashing processors admit whom one would",
  async (seed) => {
    const random = seededRandom(seed);
    const { placed, asked, admitted } = randomVisits(random);
    const { stores } = await newStores();
    await decideInRace(stores, placed, random);
    expect(new Set((await stores.history.get(asked)).keys())).toEqual(admitted);
    expect((await new LinkResolver(stores).readStored(["a"])).get("a").visits).toBe(admitted.size);
  },
);
