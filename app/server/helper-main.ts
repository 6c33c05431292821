import "../fast-ticks.ts";

/** The program of a helper. This much comes before its modules are loaded, which takes a while. */

// A terminal or a service manager signals every process of a server. The first one stops the others, in order.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
// As a crash would, which every stage survives. `process.exit` waits for a running DuckDB query.
const die = (): void => void process.kill(process.pid, "SIGKILL");
if (process.connected) process.on("disconnect", die);
else die();

const { runHelper } = await import("./run-helper.ts");
await runHelper(die);
process.exit();
