import { fileURLToPath } from "node:url";
import { runToEnd } from "./run-to-end.ts";
import { hbaseJavaArgs } from "./servers/hbase.ts";
import type { Stack } from "./stack.ts";

/** Longer than the Java program's own wait, whose error says more. */
const ADMIN_TIMEOUT_MS = 120_000;
const SOURCE = fileURLToPath(new URL("TableAdmin.java", import.meta.url));

export type HbaseAdminAction = "disable" | "enable" | "flush" | "major-compact" | "split";

/**
 * Does to a table what the gateway has no call for, and resolves once HBase has finished.
 * `major-compact` flushes first. `split` divides the table at its middle row, so it needs two rows or more.
 */
export async function hbaseAdmin(
  stack: Pick<Stack, "zookeeperPort">,
  action: HbaseAdminAction,
  table: string,
): Promise<void> {
  const args = ["-Xmx256m", "-XX:TieredStopAtLevel=1", ...(await hbaseJavaArgs(stack.zookeeperPort))];
  await runToEnd(
    { program: "java", args: [...args, SOURCE, action, table] },
    { timeoutMs: ADMIN_TIMEOUT_MS, failure: `Could not ${action} the HBase table ${table}.` },
  );
}
