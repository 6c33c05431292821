import { defineConfig } from "vitest/config";
import { skipsClusterSuites } from "./test/support/cluster-prerequisites.ts";

const IN_BOTH_MODES = ["test/contract/**/*.test.ts", "test/pipeline/**/*.test.ts"];
/** Deadlines that only a hang reaches. No test measures speed. */
const DEADLINES = { testTimeout: 180_000, hookTimeout: 180_000 };

const embedded = {
  name: "embedded",
  include: [...IN_BOTH_MODES, "test/{unit,simulation,cli}/**/*.test.ts"],
  provide: { stackDir: "" },
  maxWorkers: 2,
  sequence: { groupOrder: 0 },
};

const cluster = {
  name: "cluster",
  include: [...IN_BOTH_MODES, "test/servers/**/*.test.ts"],
  globalSetup: "test/support/start-stack.ts",
  // Some of these stop the servers that all of them share.
  fileParallelism: false,
  sequence: { groupOrder: 1 },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    reporters: ["default", "./test/support/totals-reporter.ts"],
    projects: (skipsClusterSuites(cluster.include) ? [embedded] : [embedded, cluster]).map((project) => ({
      test: { ...DEADLINES, ...project },
    })),
  },
});
