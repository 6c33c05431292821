import { ApiError } from "../../../../producers/client/api-error.ts";
import type { Link, Tallyhouse } from "../../../../producers/client/client.ts";
import { useApi } from "../api/api.ts";
import { LinkActions } from "../links/link-actions.tsx";
import { LinkBadges } from "../links/link-badges.tsx";
import { Target } from "../links/target.tsx";
import { Failure, Notice } from "../parts/states.tsx";
import { useLoad } from "../state/use-load.ts";

export const LINK_LEAD = "link:";

/** `KEY@HOST` is a link on that domain, unless it is an imported key with an @ in it. */
export function findLink(links: Tallyhouse["links"], name: string, signal: AbortSignal): Promise<Link> {
  const [, key, domain] = /^(.+)@([^@]+)$/.exec(name) ?? [];
  const onOwnDomain = () => links.get(name, { signal });
  if (key === undefined) return onOwnDomain();
  return links
    .get(key, { domain, signal })
    .catch((error) => (error.status === 404 || error.status === 400 ? onOwnDomain() : Promise.reject(error)));
}

export function LinkSummary({ linkKey }: { linkKey: string }) {
  const { links } = useApi().client;
  const { value: link, error, reload } = useLoad((signal) => findLink(links, linkKey, signal), [linkKey]);
  if (error) {
    const { status, code } = error instanceof ApiError ? error : {};
    if (status === 410) return <Notice tone="plain">{error.message} Its counts stay.</Notice>;
    // Events can be counted for a `link:` subject that is no link here.
    return status === 404 || code === "invalid-argument" ? null : <Failure error={error} onRetry={reload} />;
  }
  if (!link) return null;
  return (
    <div class="card link-row">
      <div class="link-names">
        <div>
          <span class="key">{link.shortUrl}</span> <bdi>{link.title}</bdi>
        </div>
        <Target url={link.url} />
        <div class="tags small">
          <LinkBadges link={link} />
        </div>
      </div>
      <LinkActions link={link} onChanged={reload} />
    </div>
  );
}
