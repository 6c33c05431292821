import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";

interface Titled {
  title: string;
  /** Beside the title. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

/** For when the element that had the focus is gone. A screen reader then says where one is. */
export function focusTitle(): void {
  document.querySelector("h1")?.focus({ preventScroll: true });
}

export function Page({ title, lead, aside, children }: Titled & { lead?: ComponentChildren }) {
  useLayoutEffect(() => {
    document.title = `${title} · Tallyhouse`;
    scrollTo(0, 0);
    focusTitle();
  }, [title]);
  return (
    <main class="page stack">
      <div class="heading">
        <div>
          <h1 tabIndex={-1}>{title}</h1>
          {lead && <div class="lead muted">{lead}</div>}
        </div>
        {aside}
      </div>
      {children}
    </main>
  );
}

export function Card({ title, aside, children, isWide }: Titled & { isWide?: boolean }) {
  const id = useId();
  return (
    <section class={isWide ? "card stack wide" : "card stack"} aria-labelledby={id}>
      <div class="heading">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}
