import { expect, onTestFinished, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { Analyst, ENDLESS_PATIENCE } from "../../batch/analytics/analyst.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { AVRO_TYPES } from "../../schemas/avro.ts";
import { totalsRow } from "../../schemas/counts/rows.ts";
import { randomCorrection, randomEvent, SUBJECTS, SUM, TWIN } from "../simulation/traffic.ts";
import { openApi } from "../support/api.ts";
import { asNaive, naiveAnalytics, randomQuestion } from "../support/naive-analytics.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { openWorld, times } from "../support/world.ts";

/** `ANALYTICS_SEEDS=1-100` searches further. */
const [first, last = first] = (process.env.ANALYTICS_SEEDS ?? "1-2").split("-").map(Number);
const ROUNDS = 14;
const DAY = 24 * 3600 * 1000;
const ASKED_ABOUT = {
  workspaces: ["default", "default", TWIN],
  metrics: ["click", "click", "like", SUM.name],
  users: [undefined, undefined, "ann", "bob"],
  values: {
    kind: ["post", "link"],
    subject: SUBJECTS.map(bareName),
    owner: ["ann", "bob"],
    tag: ["mail", "ads"],
    domain: ["go.example"],
    country: ["BR", "PT"],
    "p.plan": ["pro", "free"],
    "p.utm_source": ["mail"],
  },
};

test.each(times(last - first + 1, (at) => first + at))(
  "seed %i: random questions get the naive count",
  async (seed) => {
    const random = seededRandom(seed);
    // New York changes its clocks on the 10th.
    const world = await openWorld({
      partitions: 2,
      now: "2024-03-09T12:00:00Z",
      env: { TALLYHOUSE_TIME_ZONE: "Asia/Tokyo" },
    });
    const { installation } = world;
    const api = await openApi({ world });
    const analyst = new Analyst(installation, { memoryMb: 128, queryMs: 60_000 });
    onTestFinished(() => analyst.close());

    const [log, sent, voids, links, members] = [[], [], [], new Map(), ["a", "b", "c", "z"]];
    world.hooks.set("log.append", (append, topic, byPartition) => {
      const records = topic === "activity" ? [...byPartition.values()].flat() : [];
      log.push(...records.map(({ value }) => AVRO_TYPES.activity.fromBuffer(value.subarray(5))));
      return append();
    });
    async function send(events) {
      const token = await installation.producer.send(events);
      const sequence = Math.max(...token.sequences.values()) - events.length + 1;
      sent.push(...events.map((event, at) => ({ ...event, producer: token.producer, sequence: sequence + at })));
      await installation.shipper.drain();
    }
    let checked = 0;
    async function ask({ mayBePending }) {
      const question = randomQuestion(random, { ...ASKED_ABOUT, now: world.clock.time });
      const answer = await analyst.ask(question, ENDLESS_PATIENCE);
      if (mayBePending && answer.reasons.join() === "correction-pending") return;
      expect({ ...asNaive(answer, question), reasons: answer.reasons }, JSON.stringify(question)).toEqual({
        ...naiveAnalytics(log, links, question),
        reasons: [],
      });
      checked++;
    }
    async function changeLink() {
      const [key, owner] = random.pick([
        ["a", "ann"],
        ["b", "bob"],
      ]);
      const [client, link] = [await api.as({ name: owner }), links.get(`link:${key}`)];
      const tags = random.shuffle(["mail", "ads"]).slice(0, random.int(0, 2));
      const isDeleted = link?.isDeleted || (link !== undefined && random.chance(0.2));
      if (!link) await client.shorten({ alias: key, tags });
      else await client.send(isDeleted ? "DELETE" : "PATCH", `/v1/links/${key}`, isDeleted ? undefined : { tags });
      links.set(`link:${key}`, { owner, tags: isDeleted ? [] : tags, isDeleted });
    }

    let mayBePending = false;
    for (let round = 1; round <= ROUNDS; round++) {
      world.clock.time += random.pick([1000, 1000, DAY / 4, DAY]);
      await send(times(random.int(5, 25), () => randomEvent(random, world.clock.time, members)));
      if (random.chance(0.5)) await changeLink();
      if (random.chance(0.2)) {
        const record = randomCorrection(random, world.clock.time, sent, voids);
        if (record.kind === "void") voids.push({ subject: record.subject, ...JSON.parse(record.body) });
        await send([record]);
        mayBePending = true;
      }
      if (random.chance(0.3)) await archiveAll(installation);
      if (random.chance(0.15)) await analyst.close();
      if (round === 9) {
        await new Audits(installation).erase("default", members.pop(), true);
        for (const record of log) record.isErased = record.member === "z" && !record.subject.includes(TWIN);
      } else if (random.chance(0.3)) {
        // Before, during and after the moment at which the run commits.
        for (const call of ["archive.move", "live.raiseFloor"]) {
          world.onNext(call, (go) =>
            ask({ mayBePending })
              .then(() => go())
              .finally(() => ask({ mayBePending })),
          );
        }
        await world.reconcile();
        for (const call of ["archive.move", "live.raiseFloor"]) world.hooks.delete(call);
        mayBePending = false;
      }
      for (let asked = 0; asked < 5; asked++) await ask({ mayBePending });
    }
    expect(checked).toBeGreaterThan(2 * ROUNDS);

    await world.reconcile();
    await send(times(30, () => randomEvent(random, world.clock.time, members)).filter(({ id }) => id === null));
    await world.process();
    for (const subject of SUBJECTS) {
      const { cells, reasons } = (await installation.rows.read([totalsRow(subject)])).get(totalsRow(subject));
      expect(reasons, subject).toEqual([]);
      for (const metric of ["click", "like", SUM.name]) {
        const workspace = subject.includes(TWIN) ? TWIN : "default";
        const allTime = { workspace, metric, from: 0, to: world.clock.time + DAY, timeZone: "UTC", measure: "count" };
        const { total, opening } = await analyst.ask(
          { ...allTime, filters: { subject: [bareName(subject)] }, groupBy: [] },
          ENDLESS_PATIENCE,
        );
        expect(total + opening, `${subject} ${metric}`).toBe(cells.get(metric) ?? 0);
      }
    }
  },
);
