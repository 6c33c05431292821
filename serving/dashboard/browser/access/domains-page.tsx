import { useState } from "preact/hooks";
import type { Domain } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { FormDialog } from "../parts/form-dialog.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { ListCard } from "../parts/list-card.tsx";
import { Page } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { useToast } from "../parts/toasts.tsx";
import { useSession } from "../state/session.ts";
import { useList } from "../state/use-list.ts";
import { SLOWLY_MS } from "../state/use-load.ts";
import { DomainForm } from "./domain-form.tsx";

const PER_STEP = 50;

export function DomainsPage() {
  const { domains } = useApi().client;
  const { isAdmin, isOperator } = useSession();
  const toast = useToast();
  const [editing, setEditing] = useState<{ domain?: Domain }>();
  const [removing, setRemoving] = useState<Domain>();
  const list = useList((page) => domains.list(page), [], { step: PER_STEP, everyMs: SLOWLY_MS });
  function close(): void {
    setEditing(undefined);
    setRemoving(undefined);
  }
  function finish(text: string): void {
    close();
    toast(text);
    list.reload();
  }

  const add = isOperator && (
    <button type="button" class="primary" onClick={() => setEditing({})}>
      <Icon name="add" /> Add a domain
    </button>
  );
  const rowOf = (domain: Domain) => (
    <li key={domain.host} class="entry">
      <div>
        <strong>{domain.host}</strong> {domain.ignoreCase && <span class="badge">ignores case</span>}
        <p class="muted small">Home: {domain.homeUrl ?? "none"}</p>
        <p class="muted small">Unknown keys: {domain.fallbackUrl ?? "not found"}</p>
      </div>
      <div class="actions">
        {isAdmin && <IconButton icon="edit" label={`Edit ${domain.host}`} onClick={() => setEditing({ domain })} />}
        {isOperator && <IconButton icon="delete" label={`Remove ${domain.host}`} onClick={() => setRemoving(domain)} />}
      </div>
    </li>
  );
  const none = (
    <Empty title="No domains yet">
      {isOperator ? "Point a host at this server, and add it here." : "The operator can give this workspace one."}
    </Empty>
  );
  return (
    <Page title="Domains" lead="Hosts of this workspace's own for its short links." aside={add}>
      <ListCard list={list} none={none}>
        {(items) => (
          <ul class="rows" aria-label="Domains">
            {items.map(rowOf)}
          </ul>
        )}
      </ListCard>
      {editing && (
        <DomainForm domain={editing.domain} onSaved={({ host }) => finish(`Saved ${host}`)} onClose={close} />
      )}
      {removing && (
        <FormDialog
          title={`Remove ${removing.host}?`}
          button={{ label: "Remove", busyLabel: "Removing…", look: "danger" }}
          onSubmit={(write) => domains.remove(removing.host, write).then(() => finish(`Removed ${removing.host}`))}
          onClose={close}
        >
          <p>
            Its links stop working at once. They and their counts stay, and come back if the host is added here again.
          </p>
        </FormDialog>
      )}
    </Page>
  );
}
