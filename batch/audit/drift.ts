import { epochsOf, mergeRow } from "../../core/counts/merge.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { decodeCells } from "../../schemas/history-values.ts";
import type { Output } from "../job/history-rows.ts";
import { firstDayOfTotals, newRowTables } from "../job/history-rows.ts";
import type { Findings } from "../publish/findings.ts";
import { addUnmade, IS_MEMBER_ROW, namesInLive, pagesOf, type ViewPorts } from "../publish/made-rows.ts";
import { storedCells } from "./check-rows.ts";
import { cellDifferences, liveAtCut } from "./differences.ts";

const IS_COMPARED = `NOT ${IS_MEMBER_ROW} AND is_new IS NOT TRUE`;

/** Sets what live has counted since the floor against what the job has. It reads no history, and must precede the new floor. */
export async function findDrift(ports: ViewPorts, output: Output, findings: Findings): Promise<void> {
  const { span } = output;
  const firstDay = firstDayOfTotals(ports.calendar, output.madeAt);
  for await (const page of pagesOf(output, IS_COMPARED)) {
    const view = await liveAtCut(ports, span, page);
    const liveCompared = view !== undefined && view.state.floor <= span.floor;
    const differences = page.flatMap(({ name, value, was }) => {
      if (!liveCompared) return [];
      const served = mergeRow({ stamp: span.floor, cells: decodeCells(was) }, epochsOf(view, name));
      return cellDifferences(name, served, decodeCells(value), firstDay);
    });
    await findings.add({ differences, liveCompared });
  }
}

/** For a run that is not full: the rows that live has changed, and no record has. */
export async function findStrayCounts(ports: ViewPorts, output: Output, findings: Findings): Promise<void> {
  const { session, span } = output;
  const { rows } = await newRowTables(session, "stray");
  await addUnmade(output, namesInLive(ports, span), rows);
  const firstDay = firstDayOfTotals(ports.calendar, output.madeAt);
  for await (const page of pagesOf({ session, rows }, IS_COMPARED)) {
    const view = await liveAtCut(ports, span, page);
    const stored = await ports.history.get(page.map(({ name }) => rowKey(span.partition, name)));
    const differences = page.flatMap(({ name }) => {
      const row = storedCells(stored.get(rowKey(span.partition, name)));
      return row && view ? cellDifferences(name, mergeRow(row, epochsOf(view, name)), row.cells, firstDay) : [];
    });
    await findings.add({ differences });
  }
}
