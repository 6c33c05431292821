import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { DAY_MS } from "../core/limits.ts";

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
const LINES_PER_WRITE = 2000;

export interface Traffic {
  events: number;
  subjects: number;
  /** The events are spread evenly over the day before this time. */
  endsAt: number;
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

export function randomTraffic() {
  const random = seededRandom();
  const rank = (of: number): number => Math.floor((of + 1) ** random()) - 1;
  function visit() {
    const isBot = random() < BOT_SHARE;
    const userAgent = isBot ? "ExampleBot/1.0 (+https://bot.example)" : browserAgent(rank(PLATFORMS.length), rank(200));
    const referrer = random() < 0.3 ? undefined : `https://site${rank(2000)}.example/page`;
    return { isBot, country: COUNTRIES[rank(COUNTRIES.length)], referrer, userAgent };
  }
  return { random, rank, visit };
}

export async function writeTraffic(file: string, { events, subjects, endsAt }: Traffic): Promise<Expected> {
  const { random, rank, visit } = randomTraffic();
  const expected: Expected = new Map();

  function nextEvent(index: number): object {
    const subject = `post:${rank(subjects)}`;
    const time = new Date(endsAt - Math.ceil(DAY_MS * (1 - index / events))).toISOString();
    const counts = countsIn(expected, subject);
    if (random() < LIKE_SHARE) {
      const actor = Math.floor(random() * ACTORS);
      counts.likers.add(actor);
      return { type: "like", subject, time, actor: `u${actor}` };
    }
    const { isBot, ...fields } = visit();
    counts[isBot ? "bots" : "clicks"]++;
    return { type: "click", subject, time, ...fields };
  }

  const stream = createWriteStream(file);
  for (let first = 0; first < events; first += LINES_PER_WRITE) {
    const length = Math.min(LINES_PER_WRITE, events - first);
    const lines = Array.from({ length }, (_, index) => `${JSON.stringify(nextEvent(first + index))}\n`);
    if (!stream.write(lines.join(""))) await once(stream, "drain");
  }
  await once(stream.end(), "close");
  return expected;
}

function browserAgent(platform: number, variant: number): string {
  const version = `${100 + variant}.0`;
  return variant % 3 === 2
    ? `Mozilla/5.0 (${PLATFORMS[platform]}; rv:${version}) Gecko/20100101 Firefox/${version}`
    : `Mozilla/5.0 (${PLATFORMS[platform]}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${version} Safari/537.36`;
}

/** Xorshift, so that every run gets the same traffic. */
function seededRandom(): () => number {
  let state = 0x2545f491;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}
