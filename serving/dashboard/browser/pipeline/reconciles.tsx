import type { Pipeline } from "../api/answers.ts";
import { useApi } from "../api/api.ts";
import { ago, counted, dateTime, duration, whole } from "../format.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { Facts } from "../parts/facts.tsx";
import { Card } from "../parts/page.tsx";
import { Empty, Failure, Loaded, Notice, ShowMore } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { useAction } from "../state/use-action.ts";
import { useList } from "../state/use-list.ts";

const RUNS_PER_STEP = 5;

export function Reconciles({ pipeline, onReconciled }: { pipeline: Pipeline; onReconciled(): void }) {
  const api = useApi();
  const reconcile = useAction(() => api.reconcile().finally(onReconciled));
  const { value: done, error } = reconcile;
  const { lastReconcile: last, at, problems } = pipeline;
  const button = <ActionButton action={reconcile} look="primary" label="Reconcile now" busyLabel="Reconciling…" />;
  return (
    <Card title="Last reconcile" aside={button}>
      {error && <Failure error={error} />}
      {done && (
        <Notice tone={done.drift > 0 ? "warn" : "good"}>
          Reconciled {counted(done.events, "event")}, and corrected {counted(done.drift, "value")}.
        </Notice>
      )}
      {last ? (
        <>
          {last.finished === false && (
            <Notice tone="warn">This run has not finished: it is still going, or has died.</Notice>
          )}
          <Facts
            facts={{
              Started: ago(last.startedAt, at),
              Took: duration(last.durationMs),
              Events: whole(last.events),
              Drift: whole(last.drift),
            }}
          />
          <p class="muted small">Drift is the number of live values that the recount had to correct.</p>
          <Runs revision={JSON.stringify([last, done])} />
        </>
      ) : (
        <Empty title={problems.length > 0 ? "No reconcile is known" : "No reconcile has run yet"}>
          One runs every night.
        </Empty>
      )}
    </Card>
  );
}

function Failed({ attempt }: { attempt: { partition: number; error?: { message: string } } | undefined }) {
  if (!attempt?.error) return null;
  return (
    <Notice tone="warn">
      Partition {attempt.partition} failed. {attempt.error.message}
    </Notice>
  );
}

function Runs({ revision }: { revision: string }) {
  const api = useApi();
  const list = useList((page) => api.runs(page), [], { step: RUNS_PER_STEP, revision });
  return (
    <>
      <Loaded load={list}>
        {({ items }) => (
          <>
            {items[0]?.finished === false && <Failed attempt={items[0].attempts.findLast(({ error }) => error)} />}
            <Table
              label="Runs"
              columns={["Run", "Took", "Events", "Drift"]}
              rows={items.map((run) => [
                dateTime(run.startedAt),
                run.finished === false ? <span class="badge warn">unfinished</span> : duration(run.durationMs),
                whole(run.events),
                whole(run.drift),
              ])}
            />
          </>
        )}
      </Loaded>
      <ShowMore list={list} />
    </>
  );
}
