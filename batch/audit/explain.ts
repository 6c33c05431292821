import { type Derivation, FATES, type Source, type Sum } from "../../core/audit/explanation.ts";
import type { Metric } from "../../core/counts/metrics.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { generationOf, offsetOf, type Position } from "../../schemas/log/position.ts";
import { IS_POST_KIND } from "../archive/archive-rows.ts";
import { Archiver } from "../archive/archiver.ts";
import { currentShape, type WholeLogPorts } from "../archive/whole-log.ts";
import { type Fate, fatesIn, IS_COUNTED_KIND, voidsIn } from "../sql/counting-sql.ts";
import type { Session } from "../sql/engine.ts";
import { literal, recordsIn } from "../sql/sql-text.ts";

const MAX_FILES_LISTED = 1000;
const COLUMNS = "subject, metric, kind, id, member, amount, bot, body, ms, pos, arrived";

export interface ExplainQuery {
  subject: string;
  metrics: Metric[];
  /** The records before it are explained. */
  upTo: Position;
  floor: Position;
  /** Leaves out what reached the log after this time. */
  asOf?: number | undefined;
}

/** Works a subject's totals out from its raw records alone, in the archive and in the log. It writes nothing. */
export async function deriveTotals(ports: WholeLogPorts, query: ExplainQuery): Promise<Derivation> {
  const { archive, engine, partitions } = ports;
  const { subject, upTo, floor, asOf } = query;
  const partition = partitionOf(subject, partitions);
  const files = await archive.files("activity", partition);
  await archive.requireUndisputed();
  await archive.checkChain(files, 0);
  const shape = await currentShape(ports.log, "activity", partitions);
  const firstOffset = await archive.nextOffset(files, shape.generation);
  const archived = await archive.paths(files);

  return engine.session(async (session) => {
    const archiver = new Archiver(ports, { topic: "activity", shape, partition });
    const nextOffset = generationOf(upTo) === shape.generation ? offsetOf(upTo) : 0;
    const tail = await archiver.extract(session, { firstOffset, nextOffset }, Buffer.from(subject));
    const records = recordsIn([...archived, tail], "filename");
    await session.run(`
      CREATE TEMP TABLE own AS SELECT ${COLUMNS}, filename FROM ${records}
      WHERE subject = ${literal(subject)} AND NOT ${IS_POST_KIND} AND pos < ${upTo} AND epoch_ms(arrived) <= ${asOf ?? Number.MAX_SAFE_INTEGER}`);

    const sources = await sourcesOf(session);
    const named = files.flatMap(({ name }, index) => {
      const source = sources.get(archived[index] as string);
      return source ? { name, ...source } : [];
    });
    const voids = await session.all<{ retraction: string }>(
      `SELECT DISTINCT retraction FROM ${voidsIn("own")} WHERE NOT undone ORDER BY 1`,
    );
    return {
      partition,
      metrics: await sumsOf(session, query.metrics, floor),
      files: named.slice(-MAX_FILES_LISTED),
      fileCount: named.length,
      unarchived: sources.get(tail) ?? null,
      retractions: voids.map(({ retraction }) => retraction),
    };
  });
}

async function sourcesOf(session: Session): Promise<Map<string, Source>> {
  const rows = await session.all<{ filename: string; events: number; first: Position; last: Position }>(
    `SELECT filename, count(*) AS events, min(pos) AS first, max(pos) AS last FROM own WHERE ${IS_COUNTED_KIND} GROUP BY ALL`,
  );
  return new Map(
    rows.map(({ filename, events, first, last }) => [
      filename,
      { events, firstOffset: offsetOf(first), lastOffset: offsetOf(last) },
    ]),
  );
}

async function sumsOf(session: Session, metrics: Metric[], floor: Position): Promise<Record<string, Sum>> {
  const fatesOf = (records: string) =>
    session.all<{ metric: string; fate: Fate; isBalance: boolean; amount: number }>(`
      SELECT metric, fate, kind = 'balance' AS "isBalance", sum(amount)::BIGINT AS amount FROM ${fatesIn(records)} GROUP BY ALL`);
  const all = await fatesOf("own");
  const isReconciled = (await session.all(`SELECT 1 FROM own WHERE pos >= ${floor} LIMIT 1`)).length === 0;
  const reconciled = isReconciled ? all : await fatesOf(`(FROM own WHERE pos < ${floor})`);

  const sumOf = (name: string): Sum => {
    const amount = (rows: typeof all, test: (row: (typeof all)[number]) => boolean): number =>
      rows.reduce((sum, row) => sum + (row.metric === name && test(row) ? row.amount : 0), 0);
    const [total = 0, before = 0] = [all, reconciled].map((rows) => amount(rows, ({ fate }) => fate === "counted"));
    const lost = FATES.map((each) => [each, amount(all, ({ fate, isBalance }) => fate === each && !isBalance)]);
    return {
      received: amount(all, ({ isBalance }) => !isBalance),
      ...Object.fromEntries(lost),
      opening: amount(all, ({ fate, isBalance }) => fate === "counted" && isBalance),
      total,
      live: total - before,
    };
  };
  return Object.fromEntries(metrics.map(({ name }) => [name, sumOf(name)]));
}
