import { spawnSync } from "node:child_process";

const MIN_JAVA_VERSION = 17;
/** A tool that takes longer to print its version counts as missing. */
const VERSION_TIMEOUT_MS = 30_000;

export interface Prerequisite {
  tool: string;
  /** The command that installs it. */
  install: string;
}

interface Tool {
  program: string;
  versionFlag: string;
  debian: string;
  homebrew: string;
}

const TOOLS: Tool[] = [
  { program: "mvn", versionFlag: "--version", debian: "maven", homebrew: "maven" },
  { program: "redis-server", versionFlag: "--version", debian: "redis-server", homebrew: "redis" },
];
export const CHAOS_TOOLS: Tool[] = [{ program: "nginx", versionFlag: "-v", debian: "nginx-light", homebrew: "nginx" }];

/** The tools that the local servers need, and any others, which this machine lacks. */
export function missingPrerequisites(others: Tool[] = []): Prerequisite[] {
  const missing: Prerequisite[] = [];
  if (javaVersion() < MIN_JAVA_VERSION) {
    missing.push({
      tool: `Java ${MIN_JAVA_VERSION}+`,
      install: installCommand("openjdk-17-jdk-headless", "openjdk@17"),
    });
  }
  for (const { program, versionFlag, debian, homebrew } of [...TOOLS, ...others]) {
    if (versionText(program, versionFlag) === undefined)
      missing.push({ tool: program, install: installCommand(debian, homebrew) });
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
