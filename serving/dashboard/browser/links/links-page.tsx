import { useState } from "preact/hooks";
import type { Link } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { Icon } from "../parts/icon.tsx";
import { Page } from "../parts/page.tsx";
import { Empty, Failure, Loaded, ShowMore } from "../parts/states.tsx";
import { useToast } from "../parts/toasts.tsx";
import { amendQuery, type Query } from "../state/route.ts";
import { useList } from "../state/use-list.ts";
import { useLoad } from "../state/use-load.ts";
import { Filter } from "./filter.tsx";
import { LinkForm } from "./link-form.tsx";
import { LinkRow } from "./link-row.tsx";
import { Selection } from "./selection.tsx";

const LINKS_PER_STEP = 25;
const REFRESH_CLICKS_MS = 5000;

export function LinksPage({ query: { q, tag, owner } }: { query: Query }) {
  const { links } = useApi().client;
  const toast = useToast();
  const [isCreating, setCreating] = useState(false);
  const list = useList((page) => links.list({ ...page, q, tag, owner }), [q, tag, owner], { step: LINKS_PER_STEP });

  function showCreated({ shortUrl, existing }: Link & { existing?: true }): void {
    setCreating(false);
    toast(`${existing ? "You have it already:" : "Created"} ${shortUrl}`);
    amendQuery({ q: undefined, tag: undefined, owner: undefined });
    list.reload();
  }

  const newLink = (
    <button type="button" class="primary" onClick={() => setCreating(true)}>
      <Icon name="add" /> New link
    </button>
  );
  return (
    <Page title="Links" lead="Active short links, newest first." aside={newLink}>
      <div class="toolbar">
        <Filter name="q" value={q} label="Search links" placeholder="Search keys, URLs, titles and tags" />
        <Filter name="owner" value={owner} label="Owner" placeholder="Owner (for administrators)" />
        {tag && (
          <button type="button" aria-label={`Remove the tag ${tag}`} onClick={() => amendQuery({ tag: undefined })}>
            <bdi>{tag}</bdi> <Icon name="close" />
          </button>
        )}
      </div>
      <div class="card stack">
        <Loaded load={list}>
          {({ items, hasMore }) => {
            if (items.length > 0) return <LinkRows links={items} onChanged={list.reload} />;
            if (hasMore) return <Empty title="No match among the newest links" />;
            if (q || tag || owner) return <Empty title="No link matches">Every word must occur in the link.</Empty>;
            return <Empty title="No links yet">Make one with New link, and its clicks are counted here.</Empty>;
          }}
        </Loaded>
        <ShowMore list={list} />
      </div>
      {isCreating && <LinkForm onSaved={showCreated} onClose={() => setCreating(false)} />}
    </Page>
  );
}

function LinkRows({ links, onChanged }: { links: Link[]; onChanged(): void }) {
  const { counts } = useApi().client;
  const subjects = links.map(({ subject }) => subject);
  const clicks = useLoad((signal) => counts.getMany(subjects, { signal }), [], {
    everyMs: REFRESH_CLICKS_MS,
    revision: subjects.join(),
  });
  const bySubject = new Map(clicks.value?.map((each) => [each.subject, each]));
  const [chosen, setChosen] = useState<string[]>([]);
  const selected = links.filter(({ subject }) => chosen.includes(subject));
  const toggle = (subject: string): void =>
    setChosen(chosen.includes(subject) ? chosen.filter((other) => other !== subject) : [...chosen, subject]);
  return (
    <>
      {clicks.error && <Failure error={clicks.error} isStale={bySubject.size > 0} onRetry={clicks.reload} />}
      <ul class="rows" aria-label="Links">
        {links.map((link) => (
          <LinkRow
            key={link.subject}
            link={link}
            counts={bySubject.get(link.subject)}
            isSelected={chosen.includes(link.subject)}
            onToggle={() => toggle(link.subject)}
            onChanged={onChanged}
          />
        ))}
      </ul>
      {selected.length > 0 && (
        <Selection
          links={selected}
          onSelect={(some) => setChosen((some ?? links).map(({ subject }) => subject))}
          onChanged={onChanged}
        />
      )}
    </>
  );
}
