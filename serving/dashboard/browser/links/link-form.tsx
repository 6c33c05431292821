import { useMemo, useState } from "preact/hooks";
import { MAX_DOMAINS_PER_WORKSPACE, MAX_TITLE_LENGTH } from "../../../../core/limits.ts";
import type { Link } from "../../../../producers/client/client.ts";
import { newWrite, useApi } from "../api/api.ts";
import { Choice } from "../parts/choice.tsx";
import { Field } from "../parts/field.tsx";
import { FormDialog, saving } from "../parts/form-dialog.tsx";
import { useFields } from "../state/use-fields.ts";
import { useList } from "../state/use-list.ts";
import { changesOf, type Draft, draftOf } from "./link-draft.ts";
import { labelOf } from "./link-label.ts";

const EXPIRIES = { never: "Never", at: "At a time" };

interface Props {
  /** Nothing, for a new one. */
  link?: Link;
  onSaved(link: Link): void;
  onClose(): void;
}

export function LinkForm({ link, onSaved, onClose }: Props) {
  const { links, domains } = useApi().client;
  const [before] = useState(draftOf(link));
  const { values: draft, edit, text, checkbox: checked } = useFields(before);
  const hosts = useList((page) => domains.list(page), [], { step: MAX_DOMAINS_PER_WORKSPACE }).value?.items ?? [];
  // A write that got no answer may have happened. Sending the same draft again then makes no second link.
  const write = useMemo(newWrite, [draft]);
  async function save(): Promise<void> {
    const changes = changesOf(draft, before);
    if (link) return onSaved(await links.update(link.key, changes, { ...write, domain: link.domain }));
    const names = { alias: draft.alias.trim() || undefined, domain: draft.domain || undefined };
    onSaved(await links.create({ url: draft.url, ...changes, ...names }, write));
  }

  const checkbox = (field: "isPrivate" | "forwardQuery", label: string) => (
    <label class="check">
      <input {...checked(field)} />
      {label}
    </label>
  );
  return (
    <FormDialog
      title={link ? `Edit ${labelOf(link)}` : "New link"}
      button={saving(link ? "Save" : "Create")}
      onSubmit={save}
      onClose={onClose}
    >
      <Field label="Target URL">
        {(names) => <input {...names} {...text("url")} type="url" placeholder="https://" required />}
      </Field>
      {!link && hosts.length > 0 && (
        <Field label="Domain">
          {(names) => (
            <select {...names} {...text("domain")}>
              <option value="">The installation's own</option>
              {hosts.map(({ host }) => (
                <option key={host}>{host}</option>
              ))}
            </select>
          )}
        </Field>
      )}
      {!link && (
        <Field label="Alias" hint="Leave it empty for a random key. It cannot be changed later.">
          {(names) => <input {...names} {...text("alias")} autocapitalize="none" />}
        </Field>
      )}
      <Field label="Title">{(names) => <input {...names} {...text("title")} maxLength={MAX_TITLE_LENGTH} />}</Field>
      <Field label="Tags" hint="With commas between them.">
        {(names) => <input {...names} {...text("tags")} autocapitalize="none" />}
      </Field>
      <div class="field">
        <span class="label">Expires</span>
        <div class="toolbar">
          <Choice<Draft["expiry"]>
            label="Expires"
            options={link ? EXPIRIES : { usual: "Default", ...EXPIRIES }}
            value={draft.expiry}
            onChoose={(expiry) => edit({ expiry })}
          />
          {draft.expiry === "at" && (
            <input {...text("expiresAt")} type="datetime-local" aria-label="Time of expiry" required />
          )}
        </div>
      </div>
      {checkbox("forwardQuery", "Pass the visitor's query on to the target")}
      {checkbox("isPrivate", "Private: only for named viewers")}
      {draft.isPrivate && (
        <Field label="Viewers" hint="A user on each line.">
          {(names) => <textarea {...names} {...text("viewers")} rows={3} />}
        </Field>
      )}
    </FormDialog>
  );
}
