import { spawnSync } from "node:child_process";

const MIN_JAVA_VERSION = 17;
/** A tool that takes longer to print its version counts as missing. */
const VERSION_TIMEOUT_MS = 30_000;

export interface Prerequisite {
  tool: string;
  /** The command that installs it. */
  install: string;
}

/** The tools that the local servers need and this machine lacks. */
export function missingPrerequisites(): Prerequisite[] {
  const missing: Prerequisite[] = [];
  if (javaVersion() < MIN_JAVA_VERSION) {
    missing.push({
      tool: `Java ${MIN_JAVA_VERSION}+`,
      install: installCommand("openjdk-17-jdk-headless", "openjdk@17"),
    });
  }
  if (versionText("mvn", "--version") === undefined) {
    missing.push({ tool: "Maven", install: installCommand("maven", "maven") });
  }
  if (versionText("redis-server", "--version") === undefined) {
    missing.push({ tool: "redis-server", install: installCommand("redis-server", "redis") });
  }
  return missing;
}

/** Zero without Java. Java 8 calls itself 1.8, which is too low as well. */
function javaVersion(): number {
  return Number(versionText("java", "-version")?.match(/version "(\d+)/)?.[1] ?? 0);
}

function versionText(program: string, flag: string): string | undefined {
  const result = spawnSync(program, [flag], { encoding: "utf8", timeout: VERSION_TIMEOUT_MS });
  return result.status === 0 ? result.stdout + result.stderr : undefined;
}

function installCommand(debianPackage: string, homebrewFormula: string): string {
  return process.platform === "darwin" ? `brew install ${homebrewFormula}` : `sudo apt-get install ${debianPackage}`;
}
