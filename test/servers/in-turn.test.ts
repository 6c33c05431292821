import { describe } from "vitest";

// These suites stop and wipe the servers that they share, so they are one file to the runner. Much of their time is
// spent waiting for a server, and the embedded tests run meanwhile.
for (const [file, load] of Object.entries(import.meta.glob("./*.suite.ts"))) describe(file, load);
