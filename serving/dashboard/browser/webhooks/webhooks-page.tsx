import { useState } from "preact/hooks";
import type { Webhook } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { FormDialog, type Write } from "../parts/form-dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { focusTitle, Page } from "../parts/page.tsx";
import { SecretDialog } from "../parts/secret-dialog.tsx";
import { Empty } from "../parts/states.tsx";
import { useToast } from "../parts/toasts.tsx";
import { useSession } from "../state/session.ts";
import { SLOWLY_MS, useLoad } from "../state/use-load.ts";
import { WebhookCard } from "./webhook-card.tsx";
import { WebhookForm } from "./webhook-form.tsx";

export function WebhooksPage() {
  const { webhooks } = useApi().client;
  const { isAdmin } = useSession();
  const toast = useToast();
  const [isCreating, setCreating] = useState(false);
  const [secret, setSecret] = useState<string>();
  const [deleting, setDeleting] = useState<Webhook>();
  // A workspace has fewer than a page.
  const list = useLoad((signal) => webhooks.list({ signal }), [], { everyMs: SLOWLY_MS });
  function showMade(secret: string): void {
    setCreating(false);
    setSecret(secret);
    list.reload();
  }
  async function remove({ id }: Webhook, write: Write): Promise<void> {
    await webhooks.delete(id, write);
    setDeleting(undefined);
    toast("Deleted the webhook");
    list.reload();
    setTimeout(focusTitle);
  }

  const add = isAdmin && (
    <button type="button" class="primary" onClick={() => setCreating(true)}>
      <Icon name="add" /> New webhook
    </button>
  );
  const none = (
    <div class="card">
      <Empty title="No webhooks yet">Make one, and your server hears of links, clicks and counts as they happen.</Empty>
    </div>
  );
  return (
    <Page title="Webhooks" lead="URLs that this workspace's events are posted to." aside={add}>
      <Loaded load={list}>
        {({ items }) =>
          items.length === 0
            ? none
            : items.map((webhook) => (
                <WebhookCard key={webhook.id} webhook={webhook} onDelete={() => setDeleting(webhook)} />
              ))
        }
      </Loaded>
      {isCreating && <WebhookForm onMade={showMade} onClose={() => setCreating(false)} />}
      {secret && (
        <SecretDialog
          title="The secret that signs its deliveries"
          secret={secret}
          onClose={() => setSecret(undefined)}
        />
      )}
      {deleting && (
        <FormDialog
          title="Delete this webhook?"
          button={{ label: "Delete", busyLabel: "Deleting…", look: "danger" }}
          onSubmit={(write) => remove(deleting, write)}
          onClose={() => setDeleting(undefined)}
        >
          <p class="secret">{deleting.url}</p>
          <p>It gets nothing more. What is waiting for it, or was given up, is dropped.</p>
        </FormDialog>
      )}
    </Page>
  );
}
