import type { Archive } from "../batch/archive/archive.ts";
import { readEntity } from "../core/commands/catalog.ts";
import { readProgress } from "../core/commands/command-progress.ts";
import { writeFloor } from "../core/counts/floor.ts";
import { Halt } from "../core/errors.ts";
import type { Stores } from "../core/ports/stores.ts";
import { TOPICS, type Topic } from "../schemas/avro.ts";
import { INSTALLATION_KEY } from "../schemas/command.ts";
import { floorKey, restartKey } from "../schemas/history-keys.ts";
import { allPartitions } from "../schemas/log/partitioner.ts";
import { generationOf, MAX_GENERATION, type Position, positionOf } from "../schemas/log/position.ts";

const DEFAULT_PARTITIONS = 8;

/** Creates what is missing of the topics and floors, and gives the installation's partition count. */
export async function setUpLog(
  stores: Stores,
  archive: Archive,
  wantedPartitions = DEFAULT_PARTITIONS,
): Promise<number> {
  const known = (await readEntity(stores.history, "installation", INSTALLATION_KEY))?.body.partitions;
  for (const topic of TOPICS) {
    if (await stores.log.describe(topic)) continue;
    const files = await archive.files(topic);
    const archived = files[0] && (await archive.footer(files[0])).partitions;
    const partitions = topic === "commands" ? 1 : (known ?? archived ?? wantedPartitions);
    const inViews = (await positionsInViews(stores, topic, partitions)).map(generationOf);
    const highest = [...files.map((file) => file.generation), ...inViews].reduce((a, b) => Math.max(a, b), 0);
    if (highest >= MAX_GENERATION) {
      throw new Halt(
        "generations-used-up",
        `The ${topic} topic has been created ${MAX_GENERATION} times, which is the most. Run \`tallyhouse replay --from\` into a new installation.`,
      );
    }
    await stores.log.create(topic, { generation: highest + 1, partitions });
  }
  const shape = await stores.log.describe("activity");
  const partitions = known ?? shape?.partitions ?? wantedPartitions;
  if (shape?.generation === 1) await writeFirstFloors(stores, partitions);
  return partitions;
}

async function positionsInViews({ history, live }: Stores, topic: Topic, partitions: number): Promise<Position[]> {
  if (topic === "commands") return [(await readProgress(history))?.checkpoint ?? 0];
  const floors = await history.get(allPartitions(partitions).map(floorKey));
  const views = await Promise.all(allPartitions(partitions).map((partition) => live.read(partition, {})));
  return [...[...floors.values()].map(({ stamp }) => stamp), ...views.map((view) => view?.state.checkpoint ?? 0)];
}

/** Any history is complete up to the very first offset, even a wiped one, so this floor never claims too much. */
async function writeFirstFloors({ history }: Stores, partitions: number): Promise<void> {
  const found = await history.get(allPartitions(partitions).map(restartKey));
  const first = { position: positionOf(1, 0), marks: new Map(), rederivedAt: 0 };
  const missing = allPartitions(partitions).filter((partition) => !found.has(restartKey(partition)));
  await Promise.all(missing.map((partition) => writeFloor(history, partition, first)));
}
