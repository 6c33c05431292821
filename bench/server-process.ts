import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Environment } from "../cli/variables.ts";

export interface ServerProcess {
  url: string;
  port: number;
  stop(): Promise<unknown>;
}

/** Starts Node on a program whose first line of output is JSON with its `url`. */
export async function startServer(args: string[], env: Environment): Promise<ServerProcess> {
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit");
  const failed = ended.then(() => Promise.reject(new Error(`${args.join(" ")} has ended.`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  const { url } = JSON.parse(line);
  const stop = (): Promise<unknown> => {
    child.kill();
    return ended;
  };
  return { url, port: Number(new URL(url).port), stop };
}
