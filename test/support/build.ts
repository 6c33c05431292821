import { execFileSync } from "node:child_process";

/** The command-line tests run the built program, as users do. */
export function setup() {
  execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
}
