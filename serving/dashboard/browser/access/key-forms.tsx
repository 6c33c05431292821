import { useMemo, useState } from "preact/hooks";
import type { NewKey } from "../../../../producers/client/client.ts";
import { newWrite, useApi } from "../api/api.ts";
import { copyText } from "../links/copy-text.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Field } from "../parts/field.tsx";
import { FormDialog, saving } from "../parts/form-dialog.tsx";
import { Notice } from "../parts/states.tsx";
import { useFields } from "../state/use-fields.ts";

const SCOPES = {
  events: "Send events, likes and posts",
  links: "Make and change its user's links",
  read: "Read counts, posts and links",
  admin: "Administer this workspace",
};
const SCOPE_NAMES = Object.keys(SCOPES) as (keyof typeof SCOPES)[];

export function KeyForm({ onMade, onClose }: { onMade(key: NewKey): void; onClose(): void }) {
  const api = useApi();
  const { values, text, checkbox } = useFields({
    name: "",
    user: "",
    events: true,
    links: true,
    read: true,
    admin: false,
  });
  const write = useMemo(newWrite, [values]);
  async function create(): Promise<void> {
    const scopes = SCOPE_NAMES.filter((scope) => values[scope]);
    if (scopes.length === 0) throw new Error("Choose at least one thing that the key may do.");
    const { keys } = await api.naming();
    onMade(await keys.create({ name: values.name.trim(), user: values.user.trim() || undefined, scopes }, write));
  }
  return (
    <FormDialog title="New key" button={saving("Create")} onSubmit={create} onClose={onClose}>
      <Field label="Name" hint="Who or what it is for.">
        {(names) => <input {...names} {...text("name")} required />}
      </Field>
      <Field
        label="User"
        hint="Whose links it works with. Default: the name. A workspace's users share everything but their links."
      >
        {(names) => <input {...names} {...text("user")} autocapitalize="none" />}
      </Field>
      {SCOPE_NAMES.map((scope) => (
        <label key={scope} class="check">
          <input {...checkbox(scope)} />
          {SCOPES[scope]}
        </label>
      ))}
    </FormDialog>
  );
}

export function Secret({ made, onClose }: { made: NewKey; onClose(): void }) {
  const [isCopied, setCopied] = useState<boolean>();
  return (
    <Dialog title={`The key for ${made.name}`} onClose={onClose}>
      <div class="stack">
        <p>Copy it now. It is not shown again.</p>
        <code class="secret">{made.key}</code>
        {made.notice && <Notice tone="warn">{made.notice}</Notice>}
        {isCopied === false && <Notice tone="bad">The browser would not copy it. Select it instead.</Notice>}
        <div class="buttons">
          <button type="button" onClick={async () => setCopied(await copyText(made.key))}>
            {isCopied ? "Copied" : "Copy"}
          </button>
          <button type="button" class="primary" onClick={onClose}>
            Done
          </button>
        </div>
      </div>
    </Dialog>
  );
}
