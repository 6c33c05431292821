import type { ComponentChildren } from "preact";
import { useAction } from "../state/use-action.ts";
import { ActionButton } from "./action-button.tsx";
import { Dialog } from "./dialog.tsx";
import { Failure } from "./states.tsx";

interface Props {
  title: string;
  button: { label: string; busyLabel: string; look: "primary" | "danger" };
  onSubmit(): Promise<unknown>;
  onClose(): void;
  children: ComponentChildren;
}

export const saving = (label: string): Props["button"] => ({ label, busyLabel: "Saving…", look: "primary" });

/** A dialog that asks for one write, and shows why that failed. */
export function FormDialog({ title, button, onSubmit, onClose, children }: Props) {
  const action = useAction(onSubmit);
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack" onSubmit={action.start}>
        {children}
        {action.error && <Failure error={action.error} />}
        <div class="buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <ActionButton action={action} submits {...button} />
        </div>
      </form>
    </Dialog>
  );
}
