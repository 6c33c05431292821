import { readProgress } from "../../../core/commands/command-progress.ts";
import {
  describeLosses,
  HOLDING_CLICKS,
  isOver,
  type Loss,
  lossOf,
  openLosses,
} from "../../../core/counts/lost-clicks.ts";
import type { HistoryStore } from "../../../core/ports/history-store.ts";
import type { Presence } from "../../../core/ports/presence.ts";
import type { Spool } from "../../../core/ports/spool.ts";
import { Remembered } from "./remembered.ts";
import { type Sample, Source } from "./source.ts";

const HOLDING =
  "An edge's spool has no room, so clicks wait in its memory and would be lost with it. Free its disk, or get its spool shipped.";

export interface ClickPorts {
  history: Pick<HistoryStore, "get" | "scan">;
  presence: Pick<Presence, "workers">;
  /** Undefined where no process has ever run. */
  spool: Pick<Spool, "shortfalls"> | undefined;
}

/** Looks for clicks that were redirected and are in no spool: in this data folder, and in what other edges have said. */
export class ClickProblems {
  private readonly ports: ClickPorts;
  private readonly reported = new Remembered<Loss[]>();
  private readonly sources = {
    history: new Source<Loss[]>("The history store"),
    live: new Source<string[]>("The live store"),
  };

  constructor(ports: ClickPorts) {
    this.ports = ports;
  }

  async addTo(reading: Sample): Promise<void> {
    const { ports, sources } = this;
    // First, since a loss leaves the folder only once history has it.
    const here = ports.spool?.shortfalls() ?? [];
    const [reported = [], holders = []] = await Promise.all([
      sources.history.ask(reading, () => this.readReported()),
      sources.live.ask(reading, () => ports.presence.workers(HOLDING_CLICKS)),
    ]);
    if (holders.length > 0 || !here.every(isOver)) reading.problems.add(HOLDING);
    const unreported = here.map((each) => lossOf(isOver(each) ? each : { ...each, held: 0 }));
    const losses = [...reported, ...unreported].filter(({ clicks }) => clicks > 0);
    if (losses.length > 0) reading.problems.add(describeLosses(losses));
  }

  private async readReported(): Promise<Loss[]> {
    const { history } = this.ports;
    const catalog = String((await readProgress(history))?.catalog);
    return this.reported.get("losses", catalog, async () => (await openLosses(history)).map(({ body }) => body));
  }
}
