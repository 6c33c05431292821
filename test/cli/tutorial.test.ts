import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { newEnvironment } from "../support/environment.ts";
import { serve } from "../support/run-cli.ts";

const BETWEEN = "-- next command --";
const patternOf = (shown) =>
  new RegExp(
    `^${shown
      .trim()
      .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
      .replaceAll("…", ".*")}$`,
    "s",
  );

/** The package's test covers installing. This server differs from that of `npm start` only in its port. */
test("each command of the tutorial prints what the page shows", async () => {
  const env = newEnvironment();
  const { url } = await serve(env);
  const page = readFileSync("docs/tutorial.md", "utf8").replaceAll("http://127.0.0.1:8080", url);
  const sessions = [...page.matchAll(/```console\n(.*?)```/gs)].map(([, session]) => session).join("");
  const steps = [...sessions.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)];
  expect(steps.length).toBe(sessions.match(/^\$ /gm).length);

  const script = [
    'npx() { shift; node dist/cli/main.js "$@"; }',
    ...steps.map(([, command]) => `${command}; echo '${BETWEEN}'`),
  ];
  const { stdout } = await promisify(execFile)("bash", ["-ec", script.join("\n")], {
    env: { PATH: process.env.PATH, ...env },
  });
  const printed = stdout.split(BETWEEN).map((text) => text.trim());
  expect(printed).toEqual([...steps.map(([, , shown]) => expect.stringMatching(patternOf(shown))), ""]);
});
