import { useApi } from "../api/api.ts";
import { IconButton } from "../parts/icon.tsx";
import { useToast } from "../parts/toasts.tsx";
import { queryOf, type View } from "./view.ts";

/** The browser reads the file some time after the click. */
const KEEP_FILE_MS = 60_000;

/** Saves every group, however many the page shows. */
export function ExportButton({ view, groupBy, title }: { view: View; groupBy: string; title: string }) {
  const [api, toast] = [useApi(), useToast()];
  async function save(): Promise<void> {
    const { csv, isPartial } = await api.analyticsCsv({ ...queryOf(view), groupBy });
    const { metric, range } = view;
    const download = `${metric}-by-${groupBy}-${range.first}-${range.last}${isPartial ? "-partial" : ""}.csv`;
    const href = URL.createObjectURL(csv);
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
    toast(isPartial ? "Saved. Its numbers are partial." : "Saved");
  }
  const onClick = (): void => void save().catch((error: Error) => toast(`Not saved. ${error.message}`));
  return <IconButton icon="download" label={`Export ${title} as CSV`} onClick={onClick} />;
}
