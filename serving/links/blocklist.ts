import { isIP } from "node:net";
import { parseUrl } from "../../core/parse-url.ts";
import { plainBytes } from "../../producers/files/byte-stream.ts";
import { readLines } from "../../producers/files/lines.ts";
import { quoted } from "../../schemas/text.ts";

/** Hosts that links may not lead to. A domain stands for its subdomains too. */
export class Blocklist {
  private readonly hosts: Set<string>;

  constructor(hosts: Iterable<string> = []) {
    this.hosts = new Set(hosts);
  }

  blocks(url: URL): boolean {
    const labels = hostOf(url).split(".");
    return labels.some((_, first) => this.hosts.has(labels.slice(first).join(".")));
  }
}

/** `example.com.` is `example.com`. */
export const hostOf = ({ hostname }: URL): string => hostname.replace(/\.+$/, "");

/** One domain or URL a line, or a hosts file, with comments after `#`. Throws at the first line that is none of these. */
export async function readBlocklist(bytes: AsyncIterable<Buffer>): Promise<Blocklist> {
  const hosts: string[] = [];
  for await (const lines of readLines(plainBytes(bytes))) {
    for (const { number, text } of lines) {
      if (text === undefined) throw new Error(`line ${number} is too long`);
      const words = text.replace(/#.*/, "").match(/[^\s,;"]+/g) ?? [];
      for (const word of words.length > 1 && isIP(words[0]?.split("%")[0] ?? "") ? words.slice(1) : words) {
        const url = parseUrl(word.includes("://") ? word : `http://${word.replace(/^\*?\./, "")}`);
        const host = url ? hostOf(url) : "";
        if (!/^[\w.:[\]-]+$/.test(host)) throw new Error(`line ${number}: ${quoted(word)} is not a domain`);
        hosts.push(host);
      }
    }
  }
  return new Blocklist(hosts);
}
