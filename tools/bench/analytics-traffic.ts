import { reconcile } from "../../app/batch/batch-runs.ts";
import { catchUp } from "../../app/catch-up.ts";
import { claim } from "../../app/commands-log.ts";
import type { Installation } from "../../app/installation.ts";
import { archivers } from "../../batch/archive/whole-log.ts";
import { DuckdbJob } from "../../batch/job/duckdb-job.ts";
import { commitTables, tableCommits } from "../../batch/job/table-commits.ts";
import { chunks } from "../../core/collections.ts";
import { newCommand } from "../../core/commands/submit-commands.ts";
import { DAY_MS, HOUR_MS } from "../../core/limits.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { type LinkSettings, SETTINGS } from "../../schemas/links/link.ts";
import { CHANGES } from "../../schemas/table-columns.ts";
import { recordOf } from "./fill-log.ts";
import type { Bench } from "./rounds.ts";
import { randomTraffic } from "./traffic.ts";

/** Clicks on links, with all their breakdowns, for two workspaces. */

export const SMALL = "small";
/** A tenth of the links have it. */
export const TAG = "mail";
/** More than the month, whenever the run began. */
export const MONTH_DAYS = 32;
const SMALL_SHARE = 0.01;
const SHARES = { actor: 0.2, campaign: 0.3 };
const PER_APPEND = 10_000;

/** By workspace, the clicks that count. */
type Sent = Map<string, number>;
type Size = Pick<Bench, "events" | "subjects">;

/** Reconciled. */
export async function fillMonth(installation: Installation, size: Size): Promise<Sent> {
  await claim(installation, "workspace", SMALL, { requestsPerMinute: null, linksPerDay: null });
  await installation.directory.refresh();
  for (const workspace of ["default", SMALL]) {
    for (const ranks of chunks([...Array(linksOf(workspace, size.subjects)).keys()], PER_APPEND)) {
      await installation.submit(ranks.map((rank) => linkCommand(workspace, rank, installation.now())));
    }
  }
  const endsAt = installation.now() - 6 * HOUR_MS;
  const sent = await send(installation, size, { endsAt, ms: 30 * DAY_MS, seed: 1 });
  // Live would take minutes to count what the floor then drops.
  await reconcile({ ...installation, async awaitLive() {} }, { full: false });
  return sent;
}

/** Archived as a server would have, up to the last tenth. */
export async function fillTail(installation: Installation, { events, subjects }: Size): Promise<Sent> {
  const sent = await send(
    installation,
    { events: events / 10, subjects },
    { endsAt: installation.now(), ms: 6 * HOUR_MS, seed: 2 },
  );
  for await (const { archiver, held } of archivers(installation, ["activity"])) {
    await archiver.archiveUpTo(held.nextOffset - Math.ceil(events / 100 / installation.partitions));
  }
  await catchUp(installation);
  return sent;
}

/** Copies of the month's changes, each a month before the last. Only the table of changes gets them. */
export async function addOlderMonths({ archive, engine, partitions }: Installation, months: number): Promise<void> {
  for (let partition = 0; partition < partitions; partition++) {
    const commits = tableCommits(archive, partition);
    const base = await commits.latest();
    if (!base.state) throw new Error("The month has left no tables.");
    const changes = [...base.state.changes];
    for (const file of base.state.changes) {
      await engine.session(async (session) => {
        const job = new DuckdbJob(session, archive, engine.rowsPerStep, () => commits.newFolder(base));
        const rows = await job.read(CHANGES, [file]);
        for (let days = MONTH_DAYS; days <= months * MONTH_DAYS; days += MONTH_DAYS) {
          const earlier = `"time" - INTERVAL ${24 * days} HOURS AS "time", ("date"::DATE - ${days})::VARCHAR AS "date"`;
          changes.push(...(await job.write(CHANGES, `(SELECT * REPLACE (${earlier}) FROM ${rows})`)));
        }
        await job.endStep();
      });
    }
    await commitTables(archive, partition, base, { tables: { ...base.state, changes }, sweeps: false });
  }
}

const linksOf = (workspace: string, subjects: number): number =>
  workspace === SMALL ? Math.ceil(subjects * SMALL_SHARE) : subjects;
const keyOf = (workspace: string, rank: number): string => `${workspace[0]}${rank}`;

function linkCommand(workspace: string, rank: number, time: number) {
  const chosen = { url: `https://example.com/${rank}`, title: `Link ${rank}`, tags: [rank % 10 === 3 ? TAG : "other"] };
  const settings = SETTINGS.stored({ ...SETTINGS.unset, ...chosen } as LinkSettings);
  const body = { owner: storedName(workspace, "bench"), settings, replaces: null, resets: [] };
  return newCommand({ time, action: "create", entity: "link", key: keyOf(workspace, rank), body });
}

async function send(
  { producer, shipper }: Installation,
  { events, subjects }: Size,
  { endsAt, ms, seed }: Record<"endsAt" | "ms" | "seed", number>,
): Promise<Sent> {
  const { random, rank, visit } = randomTraffic(seed);
  const sent: Sent = new Map();
  function clickAt(index: number) {
    const workspace = random() < SMALL_SHARE ? SMALL : "default";
    const subject = storedName(workspace, `link:${keyOf(workspace, rank(linksOf(workspace, subjects)))}`);
    const record = recordOf(
      { type: "click", subject, time: Math.floor(endsAt - ms * (1 - index / events)), ...visit() },
      true,
    );
    if (random() < SHARES.actor) record.actor = `u${rank(1e6)}`;
    if (random() < SHARES.campaign) record.properties = { utm_source: "mail", utm_campaign: `c${rank(50)}` };
    if (!record.bot) sent.set(workspace, (sent.get(workspace) ?? 0) + 1);
    return record;
  }
  for (let first = 0; first < events; first += PER_APPEND) {
    await producer.appendAll(
      Array.from({ length: Math.min(PER_APPEND, events - first) }, (_, at) => clickAt(first + at)),
    );
    await shipper.drain();
  }
  return sent;
}
