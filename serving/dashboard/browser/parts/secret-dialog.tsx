import { useState } from "preact/hooks";
import { copyText } from "../links/copy-text.ts";
import { Dialog } from "./dialog.tsx";
import { Notice } from "./states.tsx";

interface Props {
  title: string;
  secret: string;
  notice?: string | null | undefined;
  onClose(): void;
}

export function SecretDialog({ title, secret, notice, onClose }: Props) {
  const [isCopied, setCopied] = useState<boolean>();
  return (
    <Dialog title={title} onClose={onClose}>
      <div class="stack">
        <p>Copy it now. It is not shown again.</p>
        <code class="secret">{secret}</code>
        {notice && <Notice tone="warn">{notice}</Notice>}
        {isCopied === false && <Notice tone="bad">The browser would not copy it. Select it instead.</Notice>}
        <div class="buttons">
          <button type="button" onClick={async () => setCopied(await copyText(secret))}>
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
