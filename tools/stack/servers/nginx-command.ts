import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "../server.ts";

const TEMP_FOLDERS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

/** nginx as one process that writes nowhere but in `home`. `http` is the inside of that block. */
export async function nginxCommand(home: string, token: string, http: string): Promise<Command> {
  const temps = TEMP_FOLDERS.map((kind) => `${kind}_temp_path temp;`).join(" ");
  const settings = `daemon off; master_process off; pid nginx.pid; events {}\nhttp { ${temps}\n${http}}`;
  await mkdir(join(home, "temp"), { recursive: true });
  await writeFile(join(home, `${token}.conf`), settings);
  return { program: "nginx", args: ["-p", home, "-e", "stderr", "-c", `${token}.conf`] };
}
