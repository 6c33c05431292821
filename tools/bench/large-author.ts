import type { Installation } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { chunks } from "../../core/collections.ts";
import { waitUntil } from "../../core/waiting.ts";
import { END, TOP } from "../../schemas/feeds/feed-keys.ts";
import { withDeployment } from "./deployment.ts";
import { type FeedPage, followRecord, load } from "./feeds.ts";
import { timeCalls } from "./load.ts";

const AUTHOR = "large";
const POSTS = 20;
const READERS_ASKED = 10;

/** From sending a post until it heads the feeds of some of its author's followers, all of whom are active. */
export function measureLargeAuthor(name: string, env: Environment, followers: number): Promise<void> {
  return withDeployment(name, env, async ({ installation, send, report }) => {
    const readers = Array.from({ length: followers }, (_, index) => `u${index}`);
    for (const some of chunks(readers, 100_000)) {
      const follows = some.map((reader) => followRecord(reader, AUTHOR));
      await load(installation, follows);
    }
    for (const some of chunks(readers, 500)) await Promise.all(some.map((reader) => activate(installation, reader)));

    let posted = 0;
    async function postAndRead(): Promise<void> {
      const { id } = await send<{ id: string }>("POST", "/v1/posts", { author: AUTHOR, body: `post ${posted++}` });
      for (let asked = 0; asked < READERS_ASKED; asked++) {
        const path = `/v1/users/${readers[Math.floor(Math.random() * followers)]}/feed`;
        const hasIt = async (): Promise<boolean> => (await send<FeedPage>("GET", path)).items[0]?.id === id;
        if (!(await waitUntil(hasIt, 60_000))) throw new Error(`${path} lacks the post.`);
      }
    }
    report(`a post to ${followers} readers`, await timeCalls(1, () => posted < POSTS, postAndRead));
  });
}

/** What a first read leaves in the cache, without the million scans that it would take to make those reads. */
async function activate({ feedCache }: Installation, reader: string): Promise<void> {
  const { version } = await feedCache.inbox(reader, { after: TOP, limit: 1 });
  await feedCache.subscribe(reader, version, [reader, AUTHOR]);
  await feedCache.fill([{ list: "inbox", owner: reader, version, places: [], horizon: END }]);
}
