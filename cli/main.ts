#!/usr/bin/env node
import "../app/fast-ticks.ts";
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { BadRequest, messageOf, TallyhouseError } from "../core/errors.ts";
import { commandsFor } from "./command-list.ts";
import { EXIT } from "./output.ts";

const program = new Command("tallyhouse")
  .description("Exact, real-time counts of clicks and likes.")
  .version(createRequire(import.meta.url)("tallyhouse/package.json").version)
  .option("--json", "print the result as one JSON value");

for (const command of await commandsFor(process.argv.slice(2))) program.addCommand(command);

function configure(command: Command): void {
  command.exitOverride().configureHelp({ showGlobalOptions: true }).commands.forEach(configure);
}

/** Commander has printed its own errors already. Only a bug is shown with its stack. */
function report(error: unknown): number {
  const isUsage = error instanceof CommanderError || error instanceof BadRequest;
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
  if (!(error instanceof CommanderError)) console.error(error instanceof TallyhouseError ? error.message : error);
  if (process.argv.includes("--json")) {
    const code = error instanceof TallyhouseError ? error.code : isUsage ? "wrong-usage" : "internal-error";
    console.log(JSON.stringify({ error: { code, message: messageOf(error) } }));
  }
  return isUsage ? EXIT.usage : EXIT.failed;
}

// A reader such as `head` has seen enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? EXIT.done : EXIT.failed),
);
process.on("uncaughtException", (error) => process.exit(report(error)));

configure(program);
await program.parseAsync().catch((error) => {
  process.exitCode = report(error);
});
