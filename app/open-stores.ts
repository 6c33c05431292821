import type { Logger } from "../core/ports/logger.ts";
import type { Backend, Stores } from "../core/ports/stores.ts";
import { LmdbFile } from "../infra/embedded/lmdb-file.ts";
import { LmdbSpool } from "../infra/embedded/lmdb-spool.ts";
import { openEmbedded } from "../infra/embedded/open-embedded.ts";
import { claimDataDir, spoolPath } from "./data-folder.ts";
import { openArchive } from "./open-archive.ts";
import type { Settings } from "./settings/settings.ts";

export async function openStores(settings: Settings, logger: Logger, now: () => number): Promise<Stores> {
  await claimDataDir(settings.dataDir, settings.cluster);
  const archive = await openArchive(settings, logger);
  const spoolFile = new LmdbFile(spoolPath(settings.dataDir));
  const backend = await openBackend(settings, logger, now).catch(async (error) => {
    await Promise.all([spoolFile.close(), archive.close()]);
    throw error;
  });
  return {
    ...backend,
    archive: archive.store,
    spool: new LmdbSpool(spoolFile, settings.spool),
    storeFiles: [...backend.storeFiles, spoolFile],
    async close() {
      await Promise.all([backend.close(), spoolFile.close(), archive.close()]);
    },
  };
}

async function openBackend(settings: Settings, logger: Logger, now: () => number): Promise<Backend> {
  const { cluster, dataDir } = settings;
  if (!cluster) return openEmbedded(dataDir, settings, logger, now);
  // Loaded only here, so that the embedded mode starts without the servers' clients.
  const { openCluster } = await import("../infra/open-cluster.ts");
  return openCluster(cluster, settings, logger, now);
}
