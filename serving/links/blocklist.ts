import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { isIP } from "node:net";
import { parseUrl } from "../../core/parse-url.ts";
import { plainBytes } from "../../producers/files/byte-stream.ts";
import { readLines } from "../../producers/files/lines.ts";
import { quoted } from "../../schemas/text.ts";

/** Hosts that links may not lead to. A domain stands for its subdomains too. */
export class Blocklist {
  private hosts: Set<string>;
  /** Of the file as it was last read. */
  private last: { version: string; outcome: Promise<void> } | undefined;

  constructor(hosts: Iterable<string> = []) {
    this.hosts = new Set(hosts);
  }

  blocks(url: URL | string): boolean {
    if (this.hosts.size === 0) return false;
    const parsed = typeof url === "string" ? parseUrl(url) : url;
    for (
      let host = parsed ? hostOf(parsed) : "";
      host !== "";
      host = host.slice(host.indexOf(".") + 1 || host.length)
    ) {
      if (this.hosts.has(host)) return true;
    }
    return false;
  }

  /** Reads the file if it has changed. One that cannot be read, or that changes meanwhile, leaves the list as it was. */
  async follow(path: string): Promise<void> {
    const version = await versionOf(path);
    const read = async (isFirst: boolean): Promise<void> => {
      const hosts = await readHosts(createReadStream(path));
      if (isFirst || version === (await versionOf(path))) this.hosts = hosts;
    };
    if (version !== this.last?.version) this.last = { version, outcome: read(this.last === undefined) };
    await this.last.outcome;
  }
}

async function versionOf(path: string): Promise<string> {
  const { ino, size, ctimeMs } = await stat(path);
  return `${ino} ${size} ${ctimeMs}`;
}

/** `example.com.` is `example.com`. The parser leaves the case of a host only under an app's scheme. */
export const hostOf = ({ hostname }: URL): string => hostname.toLowerCase().replace(/\.+$/, "");

/** One domain or URL a line, or a hosts file, with comments after `#`. Throws at the first line that is none of these. */
async function readHosts(bytes: AsyncIterable<Buffer>): Promise<Set<string>> {
  const hosts = new Set<string>();
  for await (const lines of readLines(plainBytes(bytes))) {
    for (const { number, text } of lines) {
      if (text === undefined) throw new Error(`line ${number} is too long`);
      const words = text.replace(/#.*/, "").match(/[^\s,;"]+/g) ?? [];
      for (const word of words.length > 1 && isIP(words[0]?.split("%")[0] ?? "") ? words.slice(1) : words) {
        const url = parseUrl(word.includes("://") ? word : `http://${word.replace(/^\*?\./, "")}`);
        const host = url ? hostOf(url) : "";
        if (!/^[\w.:[\]-]+$/.test(host)) throw new Error(`line ${number}: ${quoted(word)} is not a domain`);
        hosts.add(host);
      }
    }
  }
  return hosts;
}
