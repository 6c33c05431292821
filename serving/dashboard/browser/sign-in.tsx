import { useEffect, useRef } from "preact/hooks";
import { ApiError } from "../../../producers/client/api-error.ts";
import { Api } from "./api/api.ts";
import { ActionButton } from "./parts/action-button.tsx";
import { Field } from "./parts/field.tsx";
import { Notice } from "./parts/states.tsx";
import { useAction } from "./state/use-action.ts";

export function SignIn({ wasRefused, onSignedIn }: { wasRefused: boolean; onSignedIn(key: string): void }) {
  const input = useRef<HTMLInputElement>(null);
  const signIn = useAction(async () => {
    const key = input.current?.value.trim() ?? "";
    await checkKey(key);
    onSignedIn(key);
  });
  useEffect(() => {
    document.title = "Sign in · Tallyhouse";
    input.current?.focus();
  }, []);
  const problem = signIn.error?.message ?? (wasRefused && "The server no longer takes your key. Sign in again.");

  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={signIn.start}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Tallyhouse</h1>
        <Field label="API key" hint="It is kept only until you close this tab.">
          {(names) => <input {...names} ref={input} type="password" autocomplete="off" required />}
        </Field>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <ActionButton action={signIn} submits look="primary" label="Sign in" busyLabel="Checking…" />
        <p class="muted small">
          No key yet? Run <code>tallyhouse keys create --name me --admin</code>
        </p>
      </form>
    </main>
  );
}

async function checkKey(key: string): Promise<void> {
  try {
    await new Api({ key }, () => {}).request("/links?limit=1");
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code === "invalid-argument") throw new Error("This is not an API key.");
    if (error.code === "missing-scope") throw new Error("This key can only send events. Use one with the scope read.");
    // A store that is down is the very reason to look at the dashboard.
    if (error.status !== 503 || error.code === "foreign-answer") throw error;
  }
}
