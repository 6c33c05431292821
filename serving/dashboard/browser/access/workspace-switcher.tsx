import { useApi } from "../api/api.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { useLoad } from "../state/use-load.ts";

/** No workspace has this name. */
const MANAGE = "*";

/** The workspace's name, which the operator can change. Beyond the first hundred, their page has a search. */
export function WorkspaceSwitcher() {
  const { own, isOperator } = useSession();
  if (!own) return null;
  return isOperator ? (
    <Switcher current={own.name} />
  ) : (
    <span class="workspace badge" title="Workspace">
      {own.name}
    </span>
  );
}

function Switcher({ current }: { current: string }) {
  const { workspaces } = useApi().client;
  const { switchTo } = useSession();
  const { value, reload } = useLoad((signal) => workspaces.list({ signal }), []);
  const names = new Set([...(value?.items.map(({ name }) => name) ?? []), current]);
  function choose({ currentTarget: select }: { currentTarget: HTMLSelectElement }): void {
    if (select.value !== MANAGE) switchTo(select.value);
    else [location.hash, select.value] = [hrefOf("workspaces"), current];
  }
  return (
    <select class="workspace" aria-label="Workspace" value={current} onChange={choose} onFocus={reload}>
      {[...names].map((name) => (
        <option key={name}>{name}</option>
      ))}
      <option value={MANAGE}>All workspaces…</option>
    </select>
  );
}
