import { reconcile } from "../../../app/batch/batch-runs.ts";
import { catchUp } from "../../../app/catch-up.ts";
import type { Installation } from "../../../app/installation.ts";
import { chunks } from "../../../core/collections.ts";
import { activity } from "../../../schemas/activity.ts";
import type { Counts } from "../../../serving/counts/counts.ts";
import { postOf } from "../counters.ts";
import { type Deployment, withDeployment } from "../deployment.ts";
import { runLoad } from "../load.ts";
import { type Bench, inRounds } from "../rounds.ts";
import { randomTraffic } from "../traffic.ts";

const PAGE = 50;
const HOT_SUBJECTS = 20_000;
const DISTINCT_PAGES = 2000;
/** Each likes every subject whose number is a multiple of this. */
const VIEWERS = { "of-all": 1, "of-some": 20 };

const ONE = "pages, one at a time";
const WITH = {
  all: "with a viewer who likes all",
  some: "with one who likes 1 in 20",
  fresh: "with a new viewer each time",
};

const pathOf = (page: string[]): string => `/v1/counts?${page.map((subject) => `subject=${subject}`).join("&")}`;

/** Every subject has three counters in history, and one in ten has clicks in live too. */
export function measurePages(bench: Omit<Bench, "shape" | "subjects">): Promise<void> {
  return withDeployment(bench.mode, bench.installation(), async (deployment) => {
    const { installation, edge, key } = deployment;
    const subjects = Array.from({ length: HOT_SUBJECTS }, (_, index) => postOf(index));
    const every = (step: number): string[] => subjects.filter((_, index) => index % step === 0);
    await tally(installation, subjects, ["click", "view"]);
    for (const [member, step] of Object.entries(VIEWERS)) {
      await installation.producer.send(
        every(step).map((subject) => activity({ kind: "on", metric: "like", subject, member, time: 0 })),
      );
    }
    await reconcile(installation, { full: false });
    await tally(installation, every(10), ["click"]);
    await checkPages(deployment, subjects);

    const { random } = randomTraffic();
    const pages = Array.from({ length: DISTINCT_PAGES }, () =>
      pathOf(Array.from({ length: PAGE }, () => subjects[Math.floor(random() * HOT_SUBJECTS)] as string)),
    );
    let sent = 0;
    const load = (connections: number, viewer?: () => string) => {
      const head = `HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer ${key}\r\n\r\n`;
      const next = (): Buffer =>
        Buffer.from(`GET ${pages[sent++ % DISTINCT_PAGES]}${viewer ? `&viewer=${viewer()}` : ""} ${head}`);
      return runLoad({ port: edge.port, seconds: bench.seconds, status: 200, connections, next });
    };
    await inRounds(
      { ...bench, shape: "" },
      Object.fromEntries(Object.values(WITH).map((name) => [name, [ONE]])),
      async () => {
        const many = await load(16);
        return {
          [`subjects, in pages of ${PAGE}`]: { ...many, perSecond: many.perSecond * PAGE },
          [ONE]: await load(1),
          [WITH.all]: await load(1, () => "of-all"),
          [WITH.some]: await load(1, () => "of-some"),
          [WITH.fresh]: await load(1, () => `new${sent}`),
        };
      },
    );
    await checkPages(deployment, subjects);
  });
}

async function checkPages({ send }: Deployment, subjects: string[]): Promise<void> {
  for (const [viewer, step] of Object.entries(VIEWERS)) {
    let index = 0;
    for (const page of chunks(subjects, PAGE)) {
      for (const item of (await send<{ items: Counts[] }>("GET", `${pathOf(page)}&viewer=${viewer}`)).items) {
        const served = String([item.partial, item.counts.click?.total, item.viewer?.like]);
        const correct = String([false, index % 10 === 0 ? 2 : 1, index++ % step === 0]);
        if (served !== correct)
          throw new Error(`${item.subject} has partial, clicks, liked ${served}, not ${correct}.`);
      }
    }
  }
}

async function tally(installation: Installation, subjects: string[], metrics: string[]): Promise<void> {
  const time = installation.now();
  await installation.producer.send(
    subjects.flatMap((subject) => metrics.map((metric) => activity({ kind: "tally", metric, subject, time }))),
  );
  await catchUp(installation);
}
