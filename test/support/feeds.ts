import { catchUpFeeds } from "../../app/catch-up.ts";
import { FeedRead, feedQueue } from "../../serving/feeds/feed-read.ts";
import { homeStretch } from "../../serving/feeds/home-feed.ts";
import { readPage } from "../../serving/feeds/post-pages.ts";
import { pull } from "../../serving/feeds/pull.ts";

export const post = (id, author, time, more = {}) => ({ type: "post", id, author, time, body: `of ${id}`, ...more });
export const follow = (reader, author, time) => ({ type: "follow", subject: `user:${author}`, actor: reader, time });
export const unfollow = (...args) => ({ ...follow(...args), type: "unfollow" });

export async function feed(world, ...events) {
  await world.append(...events);
  await catchUpFeeds(world.installation);
}

export async function deliverAll({ installation }) {
  let total = 0;
  for (let writes = 0; writes !== null; writes = await installation.feedCache.deliver(3)) total += writes;
  return total;
}

/** Every page of a reader's feed, or with `author` of that timeline, and the reasons to doubt them. */
export async function readAll(ports, viewer, { limit = 20, author } = {}) {
  const posts = [];
  const reasons = new Set();
  for (let after = ""; after !== null; ) {
    const read = await FeedRead.begin({ ...ports, feedSettings: ports.settings.feeds, feedFetches: feedQueue() });
    const stretchIn = (range) => (author ? pull(read, [author], range) : homeStretch(read, viewer, range));
    const page = await readPage(read, stretchIn, { workspace: "default", after, limit, viewer });
    posts.push(...page.posts.map(({ id, author, time, body, audience }) => ({ id, author, time, body, audience })));
    for (const reason of read.seen.reasons) reasons.add(reason);
    after = page.next;
  }
  return { posts, reasons: [...reasons] };
}

/** The ids, or for a partial answer the ids with its reasons. */
export async function feedIds({ installation }, reader, options) {
  const { posts, reasons } = await readAll(installation, reader, options);
  const ids = posts.map(({ id }) => id);
  return reasons.length > 0 ? { ids, reasons } : ids;
}

export const USERS = ["a", "b", "c", "d", "é"];
const IDS = ["1", "10", "100", "2", "😀", "\uffe5"];

/** Few users, ids and times, so that ties, late words and repeats are common. */
export function randomFeedEvent(random, now, spread = 8) {
  const time = now - random.int(0, 12) * random.pick([1000, 40 * 86_400_000]);
  const [user, other] = random.shuffle(USERS);
  const id = `${random.pick(IDS)}${"0".repeat(random.int(0, spread))}`;
  const audience = random.pick([null, null, null, [], [other], random.shuffle(USERS).slice(2)]);
  const draw = random.int(1, 20);
  if (draw <= 9) return post(id, user, time, { audience });
  if (draw <= 14) return follow(user, other, time);
  if (draw <= 17) return unfollow(user, other, time);
  if (draw <= 18) return { type: "unpost", id, time };
  return { type: "post.edit", id, time, ...random.pick([{ body: `edit ${random.int(1, 99)}` }, { audience }]) };
}
