import { reconcile } from "../../app/batch/batch-runs.ts";
import { catchUp } from "../../app/catch-up.ts";
import type { Environment } from "../../app/settings/variables.ts";
import type { Counts } from "../../serving/counts/counts.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { timeCalls } from "./load.ts";

const LIKES_PER_REQUEST = 1000;
const CALLS_TIMED = 200;

export interface CounterOptions {
  likers: number;
}

export const postOf = (index: number): string => `post:${1_700_000_000_000_000_000n + BigInt(index) * 4_194_319n}`;

/** Likes on one post, through the HTTP API. */
export function measureCounters(name: string, env: Environment, { likers }: CounterOptions): Promise<void> {
  return withDeployment(name, env, (deployment) => measureLikes(deployment, likers));
}

async function measureLikes({ installation, send, report }: Deployment, likers: number): Promise<void> {
  let actors = 0;
  const total = async (subject: string) => (await send<Counts>("GET", `/v1/counts/${subject}`)).counts.like?.total ?? 0;
  /** From the first request until the last like is counted. */
  async function like(what: string, subject: string, count: number): Promise<void> {
    const [before, last, startedAt] = [await total(subject), actors + count, performance.now()];
    const batch = () =>
      Array.from({ length: Math.min(LIKES_PER_REQUEST, last - actors) }, () => ({
        type: "like",
        subject,
        actor: `u${actors++}`,
      }));
    const calls = await timeCalls(
      4,
      () => actors < last,
      () => send("POST", "/v1/events", batch()),
    );
    await catchUp(installation);
    if (what) report(what, { ...calls, perSecond: (1000 * count) / (performance.now() - startedAt) });
    if ((await total(subject)) !== before + count) throw new Error(`${subject} has the wrong number of likes.`);
  }
  await like("", "post:small", 100);
  await like("likes on a new post", "post:large", likers);
  await reconcile(installation, { full: false });
  await like("likes on a reconciled post", "post:large", likers / 10);

  const calls: Record<string, (path: string) => Promise<unknown>> = {
    "has liked": (path) => send("GET", `${path}/u50`),
    "first page of 20": (path) => send("GET", `${path}?limit=20`),
    "like and read back": async (path) => {
      const own = `${path}/u${actors++}`;
      await send("GET", `${own}?after=${(await send<{ token: string }>("PUT", own)).token}`);
    },
  };
  await reconcile(installation, { full: false });
  for (const [what, call] of Object.entries(calls)) {
    for (const size of ["small", "large"]) {
      let left = CALLS_TIMED;
      const timed = () =>
        timeCalls(
          1,
          () => left-- > 0,
          () => call(`/v1/subjects/post:${size}/likes`),
        );
      await timed();
      left = CALLS_TIMED;
      report(`${what}, ${size} post`, await timed());
    }
  }
}
