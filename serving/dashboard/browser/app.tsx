import { useEffect, useMemo, useState } from "preact/hooks";
import { ApiError } from "../../../producers/client/client.ts";
import { DomainsPage } from "./access/domains-page.tsx";
import { KeysPage } from "./access/keys-page.tsx";
import { WorkspacesPage } from "./access/workspaces-page.tsx";
import { Api, ApiContext, useApi } from "./api/api.ts";
import { type Access, storeAccess, storedAccess } from "./api/stored-access.ts";
import { Header } from "./header.tsx";
import { LinksPage } from "./links/links-page.tsx";
import { OverviewPage } from "./overview/overview-page.tsx";
import { Page } from "./parts/page.tsx";
import { Empty } from "./parts/states.tsx";
import { Toasts } from "./parts/toasts.tsx";
import { PipelinePage } from "./pipeline/pipeline-page.tsx";
import { SignIn } from "./sign-in.tsx";
import { type Route, useRoute } from "./state/route.ts";
import { SessionContext } from "./state/session.ts";
import { useLoad } from "./state/use-load.ts";
import { TopPage } from "./top-page.tsx";
import { WebhooksPage } from "./webhooks/webhooks-page.tsx";

const ASK_AGAIN_MS = 30_000;

export function App() {
  const [{ access, wasRefused }, setState] = useState({ access: storedAccess(), wasRefused: false });
  function change(access: Access | null, wasRefused = false): void {
    storeAccess(access);
    setState({ access, wasRefused });
  }
  const api = useMemo(() => access && new Api(access, () => change(null, true)), [access]);

  if (access === null) return <SignIn wasRefused={wasRefused} onSignedIn={(key) => change({ key })} />;
  return (
    <ApiContext.Provider value={api}>
      {/* With the key, nothing that was read in one workspace stays on the page in the next. */}
      <SignedIn
        key={access.workspace}
        onSwitch={(workspace) => change({ ...access, workspace })}
        onSignOut={() => change(null)}
      />
    </ApiContext.Provider>
  );
}

function SignedIn({ onSwitch, onSignOut }: { onSwitch(workspace: string | undefined): void; onSignOut(): void }) {
  const { workspaces } = useApi().client;
  const route = useRoute();
  const { value: own, error } = useLoad((signal) => workspaces.current({ signal }), [], { everyMs: ASK_AGAIN_MS });
  const isGone = error instanceof ApiError && error.code === "no-such-workspace";
  useEffect(() => {
    if (isGone) onSwitch(undefined);
  }, [isGone]);
  return (
    <SessionContext.Provider value={{ own, switchTo: onSwitch }}>
      <Header page={route.page} onSignOut={onSignOut} />
      <Toasts>{pageOf(route)}</Toasts>
    </SessionContext.Provider>
  );
}

function pageOf(route: Route) {
  const { page, query } = route;
  // Addresses with the second name have been shared.
  if (page === "overview" || page === "counts") return <OverviewPage route={route} />;
  if (page === "top") return <TopPage query={query} />;
  if (page === "links") return <LinksPage query={query} />;
  if (page === "domains") return <DomainsPage />;
  if (page === "keys") return <KeysPage />;
  if (page === "webhooks") return <WebhooksPage />;
  if (page === "workspaces") return <WorkspacesPage query={query} />;
  if (page === "pipeline") return <PipelinePage />;
  return (
    <Page title="No such page">
      <Empty title="The dashboard has nothing at this address">Choose a page above, or look a subject up.</Empty>
    </Page>
  );
}
