import type { Link } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { counted } from "../format.ts";
import { FormDialog, type Write } from "../parts/form-dialog.tsx";
import { useSession } from "../state/session.ts";
import { labelOf } from "./link-label.ts";

export function DeleteDialog({ link, onDeleted, onClose }: { link: Link; onDeleted(): void; onClose(): void }) {
  const { links } = useApi().client;
  const remove = (write: Write) => links.delete(link.key, { ...write, domain: link.domain }).then(onDeleted);
  return (
    <FormDialog
      title={`Delete ${labelOf(link)}?`}
      button={{ label: "Delete", busyLabel: "Deleting…", look: "danger" }}
      onSubmit={remove}
      onClose={onClose}
    >
      <p>
        <code>{link.shortUrl}</code> stops working at once, and cannot be brought back. Its counts stay.
      </p>
      <Retirement />
    </FormDialog>
  );
}

export function Retirement() {
  const days = useSession().own?.links.aliasReuseDays ?? null;
  const fate =
    days === null ? "No other link can ever have it." : `Another link can have it after ${counted(days, "day")}.`;
  return <p>A deleted link's alias is retired. {fate}</p>;
}
