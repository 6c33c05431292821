import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { clientOf, TARGET, visit } from "../support/api.ts";
import { newEnvironment, stack } from "../support/environment.ts";
import { rawRedis } from "../support/raw-clients.ts";
import { subscribe } from "../support/receiver.ts";
import { cli, EVENTUALLY, serve } from "../support/run-cli.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { times } from "../support/world.ts";

const FAULTS = Number(process.env.WEBHOOK_FAULTS ?? 8);
const LIMIT = 50;

test("through kills and a wiped Redis, webhooks lose nothing and no limit is passed", {
  timeout: 180_000 + FAULTS * 20_000,
}, async () => {
  const random = seededRandom(22);
  const env = newEnvironment({
    TALLYHOUSE_PARTITIONS: "2",
    TALLYHOUSE_CORES: "1",
    TALLYHOUSE_WEBHOOK_ALLOW: "loopback",
  });
  const { key } = await cli(env, "keys", "create", "--name", "test", "--admin");
  const start = (role) => serve(env, key, "--role", role);
  const roles = ["api", "processor", "processor"];
  const servers = await Promise.all(roles.map(start));
  const api = () => clientOf(servers[0].url, key);
  const events = ["link.created", "link.clicked", "count.reached"];
  const receiver = await subscribe(api(), events, {
    answer: () => (random.chance(0.1) ? 500 : 200),
    thresholds: [{ count: 2 }],
  });
  await subscribe(api(), events, { answer() {} });
  await api().shorten({ alias: "limited", maxVisits: LIMIT });

  const [made, clicked] = [new Set(), new Set()];
  let [isOver, serial, letThrough] = [false, 0, 0];
  async function use() {
    const alias = `k${serial++}`;
    if ((await api().shorten({ alias })).status !== 201) return;
    made.add(alias);
    for (const referrer of [`a.${alias}.example`, `b.${alias}.example`])
      if ((await visit(servers[0].url, alias, { referer: `https://${referrer}/` })).status === 302)
        clicked.add(referrer);
    if ((await visit(servers[0].url, "limited")).location === TARGET) letThrough++;
  }
  const users = times(2, async () => {
    while (!isOver)
      await use()
        .catch(() => {})
        .then(() => delay(50));
  });
  onTestFinished(() => {
    isOver = true;
    return stack.start();
  });

  const killed = (at) => async () => {
    await servers[at].kill();
    servers[at] = await start(roles[at]);
  };
  const wipe = () => rawRedis().flushall();
  const restartRedis = () => stack.kill(["redis"]).then(() => stack.start(["redis"]));
  const faults = [
    killed(1),
    wipe,
    killed(0),
    killed(2),
    restartRedis,
    wipe,
    () => Promise.all([killed(1)(), killed(2)(), wipe()]),
  ];
  for (let fault = 0; fault < FAULTS; fault++) {
    const target = made.size + 10;
    await expect.poll(() => made.size, EVENTUALLY).toBeGreaterThan(target);
    await faults[fault % faults.length]();
  }
  isOver = true;
  await Promise.all(users);
  while ((await visit(servers[0].url, "limited")).location === TARGET) letThrough++;
  expect(letThrough).toBeLessThanOrEqual(LIMIT);
  expect(await api().call("/v1/links/limited")).toMatchObject({ visitsUsed: LIMIT });

  // The log is the judge: a write whose answer was cut off by a kill is owed too.
  const counted = await cli(env, "sql", "SELECT subject, referrer FROM counted WHERE subject <> 'link:limited'");
  const { items: links } = await cli(env, "links", "list", "--limit", "100000");
  expect(counted.map(({ referrer }) => referrer)).toEqual(expect.arrayContaining([...clicked]));
  expect(links.map(({ key }) => key)).toEqual(expect.arrayContaining([...made]));
  const owed = [
    ...links.map(({ key }) => `link.created ${key}`),
    ...counted.map(({ referrer }) => `link.clicked ${referrer}`),
    ...links.flatMap(({ key, subject }) =>
      counted.filter((click) => click.subject === subject).length === 2 ? `count.reached ${key}` : [],
    ),
  ].filter((each) => !each.endsWith("limited"));
  // By id, so a repeat under another would show as one too many.
  const got = () =>
    receiver
      .distinct()
      .flatMap(({ type, data }) => (data.key === "limited" ? [] : `${type} ${data.referrer ?? data.key}`));
  await expect.poll(() => got().sort(), { timeout: 150_000, interval: 500 }).toEqual(owed.sort());
  expect(await api().call(receiver.path)).toMatchObject({ failed: 0, dropped: 0, gapAt: null });
  console.info({
    faults: FAULTS,
    owed: owed.length,
    repeats: receiver.verified().length - receiver.distinct().length,
    letThrough,
  });
});
