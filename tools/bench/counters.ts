import { reconcile } from "../../app/batch/batch-runs.ts";
import { catchUp } from "../../app/catch-up.ts";
import type { Installation } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { chunks } from "../../core/collections.ts";
import { activity } from "../../schemas/activity.ts";
import type { Counts } from "../../serving/counts/counts.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { runLoad, timeCalls } from "./load.ts";
import { randomTraffic } from "./traffic.ts";

const PAGE = 50;
const HOT_SUBJECTS = 20_000;
const DISTINCT_PAGES = 2000;
const LIKES_PER_REQUEST = 1000;
const CALLS_TIMED = 200;

export interface CounterOptions {
  likers: number;
  seconds: number;
}

export const postOf = (index: number): string => `post:${1_700_000_000_000_000_000n + BigInt(index) * 4_194_319n}`;

/** Pages of counts, and likes on one post, through the HTTP API. */
export function measureCounters(name: string, env: Environment, options: CounterOptions): Promise<void> {
  return withDeployment(name, env, async (deployment) => {
    await measurePages(deployment, options.seconds);
    await measureLikes(deployment, options.likers);
  });
}

/** Every subject has three counters in history, and one in ten has clicks in live too. */
async function measurePages({ installation, edge, key, send, report }: Deployment, seconds: number): Promise<void> {
  const subjects = Array.from({ length: HOT_SUBJECTS }, (_, index) => postOf(index));
  await tally(installation, subjects, ["click", "view"]);
  await installation.producer.send(
    subjects.map((subject) => activity({ kind: "on", metric: "like", subject, member: "u", time: 0 })),
  );
  await reconcile(installation, { full: false });
  await tally(
    installation,
    subjects.filter((_, index) => index % 10 === 0),
    ["click"],
  );

  const pathOf = (page: string[]): string => `/v1/counts?${page.map((subject) => `subject=${subject}`).join("&")}`;
  for (const page of chunks(subjects, PAGE)) {
    for (const [index, { partial, counts }] of (await send<{ items: Counts[] }>("GET", pathOf(page))).items.entries()) {
      if (partial || counts.click?.total !== (index % 10 === 0 ? 2 : 1))
        throw new Error(`${page[index]} is miscounted.`);
    }
  }
  const { random } = randomTraffic();
  const pages = Array.from({ length: DISTINCT_PAGES }, () => {
    const page = Array.from({ length: PAGE }, () => subjects[Math.floor(random() * HOT_SUBJECTS)] as string);
    return pathOf(page);
  });
  const load = (connections: number, more = "") => {
    const head = `HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer ${key}\r\n\r\n`;
    const requests = pages.map((path) => Buffer.from(`GET ${path}${more} ${head}`));
    let sent = 0;
    const next = (): Buffer => requests[sent++ % DISTINCT_PAGES] as Buffer;
    return runLoad({ port: edge.port, seconds, status: 200, connections, next });
  };
  report(`counts in pages of ${PAGE}`, await load(16), PAGE);
  report("hot pages, one at a time", await load(1));
  report("the same with a viewer", await load(1, "&viewer=u"));
}

async function tally(installation: Installation, subjects: string[], metrics: string[]): Promise<void> {
  const time = installation.now();
  await installation.producer.send(
    subjects.flatMap((subject) => metrics.map((metric) => activity({ kind: "tally", metric, subject, time }))),
  );
  await catchUp(installation);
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
