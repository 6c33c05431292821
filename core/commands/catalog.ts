import { bareName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { ENTITY_BODIES, type Entity, type EntityBody } from "../../schemas/command.ts";
import { entityKey, entityRows } from "../../schemas/history-keys.ts";
import { decodeEntity, type EntityRecord } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import { BUILT_IN_METRICS, declaredMetric, type Metric } from "../counts/metrics.ts";
import { tooNew } from "../errors.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import { readRow } from "../read-rows.ts";

/** What commands have created, as history holds it. */

export interface Stored<E extends Entity> extends EntityRecord {
  body: EntityBody<E>;
  /** Just after the command that wrote it. */
  stamp: Position;
}

export function entityIn<E extends Entity>(entity: E, row: HistoryRow): Stored<E> {
  const record = decodeEntity(row.value);
  const { data } = ENTITY_BODIES[entity].safeParse(record.body);
  if (!data) throw tooNew(`A stored ${entity}`);
  return { ...record, body: data as EntityBody<E>, stamp: row.stamp };
}

export async function readEntity<E extends Entity>(
  history: HistoryStore,
  entity: E,
  key: string,
): Promise<Stored<E> | undefined> {
  const row = await readRow(history, entityKey(entity, key));
  return row && entityIn(entity, row);
}

/** In the order of their last changes. Of all workspaces, unless one is given. */
export async function listEntities<E extends Entity>(
  history: Pick<HistoryStore, "scan">,
  entity: E,
  workspace?: WorkspaceId,
): Promise<Stored<E>[]> {
  const found: Stored<E>[] = [];
  for await (const page of history.scan(entityRows(entity, workspace)))
    found.push(...page.map((row) => entityIn(entity, row)));
  return found.sort((a, b) => a.stamp - b.stamp);
}

export async function readMetrics(
  history: HistoryStore,
  workspace: WorkspaceId,
  upTo: Position = Number.POSITIVE_INFINITY,
): Promise<Metric[]> {
  return withBuiltIn((await listEntities(history, "metric", workspace)).filter(({ stamp }) => stamp <= upTo));
}

export const withBuiltIn = (declared: Stored<"metric">[]): Metric[] => [
  ...BUILT_IN_METRICS,
  ...declared.map(({ key, body }) => declaredMetric(bareName(key), body.kind)),
];
