import { useState } from "preact/hooks";
import type { Key, NewKey } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { FormDialog, type Write } from "../parts/form-dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { ListCard } from "../parts/list-card.tsx";
import { Page } from "../parts/page.tsx";
import { SecretDialog } from "../parts/secret-dialog.tsx";
import { Empty } from "../parts/states.tsx";
import { useToast } from "../parts/toasts.tsx";
import { useSession } from "../state/session.ts";
import { useList } from "../state/use-list.ts";
import { SLOWLY_MS } from "../state/use-load.ts";
import { useTimes } from "../state/use-times.ts";
import { KeyForm } from "./key-form.tsx";

const PER_STEP = 50;

export function KeysPage() {
  const { keys } = useApi().client;
  const { date } = useTimes();
  const { isAdmin } = useSession();
  const toast = useToast();
  const [isCreating, setCreating] = useState(false);
  const [made, setMade] = useState<NewKey>();
  const [revoking, setRevoking] = useState<Key>();
  const list = useList((page) => keys.list(page), [], { step: PER_STEP, everyMs: SLOWLY_MS });
  function showMade(key: NewKey): void {
    setCreating(false);
    setMade(key);
    list.reload();
  }
  async function revoke({ id, name }: Key, write: Write): Promise<void> {
    await keys.revoke(id, write);
    setRevoking(undefined);
    toast(`Revoked ${name}`);
    list.reload();
  }

  const add = isAdmin && (
    <button type="button" class="primary" onClick={() => setCreating(true)}>
      <Icon name="add" /> New key
    </button>
  );
  const rowOf = (key: Key) => (
    <li key={key.id} class="entry">
      <div>
        <strong>
          <bdi>{key.name}</bdi>
        </strong>{" "}
        <span class="badge">{key.operator ? "operator" : key.scopes.join(", ")}</span>
        <p class="muted small">
          For <bdi>{key.user}</bdi>. Made {date(key.createdAt)}. Id {key.id}
        </p>
      </div>
      {key.revokedAt ? (
        <span class="badge warn">revoked {date(key.revokedAt)}</span>
      ) : (
        <button type="button" aria-label={`Revoke ${key.name}`} onClick={() => setRevoking(key)}>
          Revoke
        </button>
      )}
    </li>
  );
  return (
    <Page title="Keys" lead="This workspace's API keys, oldest first." aside={add}>
      <ListCard list={list} none={<Empty title="No keys yet">A key sees this workspace, and no other.</Empty>}>
        {(items) => (
          <ul class="rows" aria-label="Keys">
            {items.map(rowOf)}
          </ul>
        )}
      </ListCard>
      {isCreating && <KeyForm onMade={showMade} onClose={() => setCreating(false)} />}
      {made && (
        <SecretDialog
          title={`The key for ${made.name}`}
          secret={made.key}
          notice={made.notice}
          onClose={() => setMade(undefined)}
        />
      )}
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking.name}?`}
          button={{ label: "Revoke", busyLabel: "Revoking…", look: "danger" }}
          onSubmit={(write) => revoke(revoking, write)}
          onClose={() => setRevoking(undefined)}
        >
          <p>It stops working at once, and cannot be brought back. Its user's links stay.</p>
        </FormDialog>
      )}
    </Page>
  );
}
