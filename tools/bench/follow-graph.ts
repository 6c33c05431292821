import { createReadStream } from "node:fs";
import { plainBytes } from "../../producers/files/byte-stream.ts";
import { readLines } from "../../producers/files/lines.ts";
import { randomTraffic } from "./traffic.ts";

/** Whom each reader follows. */
export type Graph = Map<string, Set<string>>;

const FOLLOWS_DRAWN = { least: 5, most: 500 };

/** Heavy-tailed both ways: the author of rank r is followed about 1/r as often as the first. */
export function madeUpGraph(users: number): Graph {
  const { random, rank } = randomTraffic();
  const graph: Graph = new Map();
  for (let reader = 0; reader < users; reader++) {
    const draws = FOLLOWS_DRAWN.least * (FOLLOWS_DRAWN.most / FOLLOWS_DRAWN.least) ** (random() ** 1.5);
    for (let draw = 0; draw < draws; draw++) add(graph, `u${reader}`, `u${rank(users)}`);
  }
  return graph;
}

/** A follower and the one followed on each line, with comments after `#`. */
export async function readGraph(file: string): Promise<Graph> {
  const graph: Graph = new Map();
  for await (const lines of readLines(plainBytes(createReadStream(file)))) {
    for (const { number, text = "" } of lines.filter(({ text }) => !text?.startsWith("#"))) {
      const [reader, author] = text.split(/[\s,;]+/);
      if (!reader || !author) throw new Error(`${file}:${number}: expected two users.`);
      add(graph, reader, author);
    }
  }
  return graph;
}

function add(graph: Graph, reader: string, author: string): void {
  if (reader !== author) graph.set(reader, (graph.get(reader) ?? new Set()).add(author));
}
