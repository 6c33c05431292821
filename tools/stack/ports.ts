import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import type { PortName, Ports } from "./port-names.ts";
import { LOOPBACK } from "./server.ts";

/** Below the range that outgoing connections draw from, so that none takes the port of a stopped server. */
const PORT_RANGE = { first: 20_000, next: 32_768 };
/** Random ports tried for one stack before giving up. */
const MAX_PORT_TRIES = 200;

export const portsFile = (dir: string): string => join(dir, "ports.json");

/** The ports of the stack in `dir`, chosen on the first call and the same ever after. */
export async function rememberedPorts(dir: string, names: PortName[], folders: string[] = []): Promise<Ports> {
  const file = portsFile(dir);
  if (!existsSync(file)) await claimDirectory(dir, names, folders);
  const text = await readFile(file, "utf8");
  try {
    return z.record(z.enum(names), z.int().min(1).max(65_535)).parse(JSON.parse(text));
  } catch (cause) {
    const expected = `a JSON object with a port for each of: ${names.join(", ")}`;
    throw new Error(`${file} is damaged, or of another layout. Make it ${expected}.`, { cause });
  }
}

export function isPortFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const listener = createServer((socket) => socket.destroy());
    listener.once("error", () => resolve(false));
    listener.listen(port, LOOPBACK, () => listener.close(() => resolve(true)));
  });
}

async function claimDirectory(dir: string, names: PortName[], folders: string[]): Promise<void> {
  // A reset deletes these folders, so they must never be someone else's.
  const foreign = folders.find((name) => existsSync(join(dir, name)));
  if (foreign) throw new Error(`${dir} is not a stack, yet already holds "${foreign}". Choose an empty directory.`);

  await mkdir(dir, { recursive: true });
  const draft = `${portsFile(dir)}.${randomInt(2 ** 32)}`;
  await writeFile(draft, `${JSON.stringify(await chooseFreePorts(names), null, 2)}\n`);
  try {
    // A link appears whole and never overwrites: of two racing callers, both read the winner's ports.
    await link(draft, portsFile(dir));
  } catch (error) {
    if (!existsSync(portsFile(dir))) throw error;
  } finally {
    await rm(draft);
  }
}

async function chooseFreePorts(names: PortName[]): Promise<Record<string, number>> {
  const free = new Set<number>();
  for (let tries = 0; tries < MAX_PORT_TRIES; tries++) {
    const candidate = randomInt(PORT_RANGE.first, PORT_RANGE.next);
    if (await isPortFree(candidate)) free.add(candidate);
    if (free.size === names.length) return Object.fromEntries([...free].map((port, index) => [names[index], port]));
  }
  throw new Error(`Found too few free ports on ${LOOPBACK}. Check that this user may listen on that address.`);
}
