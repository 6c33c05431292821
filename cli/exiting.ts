import { EXIT } from "./output.ts";

/** For closing the stores once the work is done. A server that hangs can keep a connection open for much longer. */
const CLOSE_MS = 5000;

/** As a crash would, which every stage survives. `process.exit` waits for a running DuckDB query, however long. */
export function exitNow(): never {
  process.kill(process.pid, "SIGKILL");
  // The first process of a container ignores that signal from itself.
  process.exit(EXIT.failed);
}

/** With the exit status that is set by then, and not before a slow reader has taken all the output. */
export function exitSoon(): void {
  const exit = () => process.stdout.write("", () => process.stderr.write("", () => process.exit()));
  setTimeout(exit, CLOSE_MS).unref();
}
