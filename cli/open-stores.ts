import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { BadRequest } from "../core/errors.ts";
import type { Logger } from "../core/ports/logger.ts";
import type { Backend, Stores } from "../core/ports/stores.ts";
import { FolderStore } from "../infra/archive/folder-store.ts";
import { LmdbFile } from "../infra/embedded/lmdb-file.ts";
import { LmdbSpool } from "../infra/embedded/lmdb-spool.ts";
import { openEmbedded } from "../infra/embedded/open-embedded.ts";
import { unavailable } from "../infra/server-address.ts";
import type { Settings } from "./settings.ts";

export async function openStores(settings: Settings, logger: Logger, now: () => number): Promise<Stores> {
  await claimDataDir(settings);
  const spoolFile = new LmdbFile(join(settings.dataDir, "spool", "data.mdb"));
  const backend = await openBackend(settings, logger, now).catch(async (error) => {
    await spoolFile.close();
    throw error;
  });
  return {
    ...backend,
    archive: new FolderStore(settings.archiveDir),
    spool: new LmdbSpool(spoolFile, settings.spool),
    async close() {
      await Promise.all([backend.close(), spoolFile.close()]);
    },
  };
}

async function openBackend({ cluster, dataDir, cache }: Settings, logger: Logger, now: () => number): Promise<Backend> {
  if (!cluster) return openEmbedded(dataDir, cache, logger, now);
  // Loaded only here, so that the embedded mode starts without the servers' clients.
  const { openCluster } = await import("../infra/open-cluster.ts");
  return openCluster(cluster, cache, logger, now);
}

/** The folder's spool and archive belong to one installation. Another would ship the first one's events as its own. */
async function claimDataDir({ dataDir, cluster }: Settings): Promise<void> {
  const file = join(dataDir, "owner");
  const owner = cluster ? `the cluster namespace ${cluster.namespace}` : "an embedded installation";
  let found: string;
  try {
    await mkdir(dataDir, { recursive: true });
    await writeFile(file, `${owner}\n`, { flag: "wx" }).catch(
      (error) => error.code === "EEXIST" || Promise.reject(error),
    );
    found = (await readFile(file, "utf8")).trim();
  } catch (error) {
    throw unavailable({ name: "The data folder", address: dataDir, setting: "TALLYHOUSE_DATA_DIR" }, error);
  }
  // Empty while another process is writing it.
  if (found === owner || found === "") return;
  throw new BadRequest(
    "data-dir-taken",
    `${dataDir} belongs to ${found}, not to ${owner}. Choose another TALLYHOUSE_DATA_DIR. ` +
      "To bring the counts along, run `tallyhouse replay --from` on the old archive.",
  );
}
