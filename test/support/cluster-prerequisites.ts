import { missingPrerequisites } from "../../infra/stack/prerequisites.ts";

/** Says which suites cannot run here and what to install. Under CI that is a failure. */
export function skipsClusterSuites(suites: string[]): boolean {
  const missing = missingPrerequisites();
  if (missing.length === 0) return false;
  const message = [
    `Not run on Kafka, the schema registry, Redis and HBase: ${suites.join(", ")}`,
    ...missing.map(({ tool, install }) => `  ${tool} is missing: ${install}`),
  ].join("\n");
  if (process.env.CI === "true") throw new Error(message);
  process.once("exit", () => console.warn(message));
  return true;
}
