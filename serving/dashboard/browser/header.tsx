import { useState } from "preact/hooks";
import { WorkspaceSwitcher } from "./access/workspace-switcher.tsx";
import { Icon } from "./parts/icon.tsx";
import { hrefOf, subjectHref } from "./state/route.ts";
import { useSession } from "./state/session.ts";

export function Header({ page, onSignOut }: { page: string; onSignOut(): void }) {
  const [subject, setSubject] = useState("");
  const { own, isAdmin, isOperator } = useSession();
  const pages = {
    overview: "Overview",
    top: "Top",
    links: "Links",
    ...(isAdmin && { domains: "Domains", keys: "Keys", webhooks: "Webhooks" }),
    // While the server is away, this is the page that says so.
    ...((isOperator || !own) && { pipeline: "Pipeline" }),
  };

  function lookUp(event: Event): void {
    event.preventDefault();
    location.hash = subjectHref(subject);
    setSubject("");
  }

  return (
    <header class="bar">
      <div class="bar-inner">
        <a class="brand" href={hrefOf("overview")}>
          <img src="icon.svg" alt="" width="26" height="26" />
          Tallyhouse
        </a>
        <WorkspaceSwitcher />
        <nav aria-label="Pages">
          {Object.entries(pages).map(([name, label]) => (
            <a key={name} href={hrefOf(name)} aria-current={name === page ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <form class="search" onSubmit={lookUp}>
          <Icon name="search" />
          <input
            type="search"
            aria-label="Go to a subject"
            placeholder="Go to a subject, like post:42"
            autocapitalize="none"
            spellcheck={false}
            required
            value={subject}
            onInput={(event) => setSubject(event.currentTarget.value)}
          />
        </form>
        <button type="button" class="quiet" onClick={onSignOut}>
          Sign out
        </button>
      </div>
    </header>
  );
}
