import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { DAY_MS } from "../../core/limits.ts";

/** Made-up traffic with a long tail: the subject of rank r gets about 1/r of what the first one gets. */

const LIKE_SHARE = 0.1;
const BOT_SHARE = 0.04;
const ACTORS = 1_000_000;
const COUNTRIES = "US BR IN GB DE JP FR MX ID CA ES IT KR TR NG AU PL NL SE PT".split(" ");
const PLATFORMS = [
  "Windows NT 10.0; Win64; x64",
  "Linux; Android 14; Pixel 8",
  "Macintosh; Intel Mac OS X 10_15_7",
  "iPhone; CPU iPhone OS 17_5 like Mac OS X",
  "X11; Linux x86_64",
];
const EVENTS_PER_PAGE = 10_000;

/** How the events are spread over subjects. */
export const SHAPES = { "long-tail": 100_000, "hot-key": 1 };
export type Shape = keyof typeof SHAPES;

export interface Traffic {
  events: number;
  subjects: number;
  /** The events are spread evenly over the day before this time. */
  endsAt: number;
  /** Likes are a tenth of the events, or none. */
  hasLikes: boolean;
  seed?: number;
}

/** As users write it. */
export interface MadeUpEvent {
  type: "click" | "like";
  subject: string;
  time: number;
  actor?: string;
  country?: string | undefined;
  referrer?: string | undefined;
  userAgent?: string;
}

/** What a correct count must give, by subject. */
export type Expected = Map<string, { clicks: number; bots: number; likers: Set<number> }>;

export function countsIn(expected: Expected, subject: string) {
  let counts = expected.get(subject);
  if (!counts) {
    counts = { clicks: 0, bots: 0, likers: new Set() };
    expected.set(subject, counts);
  }
  return counts;
}

export function randomTraffic(seed = 0) {
  const random = seededRandom(seed);
  const rank = (of: number): number => Math.floor((of + 1) ** random()) - 1;
  function visit() {
    const isBot = random() < BOT_SHARE;
    const userAgent = isBot ? "ExampleBot/1.0 (+https://bot.example)" : browserAgent(rank(PLATFORMS.length), rank(200));
    const referrer = random() < 0.3 ? undefined : `https://site${rank(2000)}.example/page`;
    return { isBot, country: COUNTRIES[rank(COUNTRIES.length)], referrer, userAgent };
  }
  return { random, rank, visit };
}

/** Adds each event to `expected` as it is made. */
export function* madeUpEvents(
  traffic: Traffic,
  expected: Expected,
  pageSize = EVENTS_PER_PAGE,
): Generator<MadeUpEvent[]> {
  const { events, subjects, endsAt, hasLikes, seed } = traffic;
  const { random, rank, visit } = randomTraffic(seed);

  function eventAt(index: number): MadeUpEvent {
    const subject = `post:${rank(subjects)}`;
    const time = endsAt - Math.ceil(DAY_MS * (1 - index / events));
    const counts = countsIn(expected, subject);
    if (hasLikes && random() < LIKE_SHARE) {
      const actor = Math.floor(random() * ACTORS);
      counts.likers.add(actor);
      return { type: "like", subject, time, actor: `u${actor}` };
    }
    const { isBot, country, referrer, userAgent } = visit();
    counts[isBot ? "bots" : "clicks"]++;
    return { type: "click", subject, time, country, referrer, userAgent };
  }

  for (let first = 0; first < events; first += pageSize) {
    yield Array.from({ length: Math.min(pageSize, events - first) }, (_, index) => eventAt(first + index));
  }
}

export interface TrafficFile {
  file: string;
  expected: Expected;
}

export async function writeTraffic(file: string, traffic: Traffic): Promise<TrafficFile> {
  const expected: Expected = new Map();
  const stream = createWriteStream(file);
  for (const page of madeUpEvents(traffic, expected)) {
    const lines = page.map((event) => `${JSON.stringify({ ...event, time: new Date(event.time) })}\n`);
    if (!stream.write(lines.join(""))) await once(stream, "drain");
  }
  await once(stream.end(), "close");
  return { file, expected };
}

function browserAgent(platform: number, variant: number): string {
  const version = `${100 + variant}.0`;
  return variant % 3 === 2
    ? `Mozilla/5.0 (${PLATFORMS[platform]}; rv:${version}) Gecko/20100101 Firefox/${version}`
    : `Mozilla/5.0 (${PLATFORMS[platform]}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${version} Safari/537.36`;
}

/** Xorshift, so that every run gets the same traffic. */
export function seededRandom(seed = 0): () => number {
  let state = Math.imul(seed, 0x9e3779b1) ^ 0x2545f491;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}
