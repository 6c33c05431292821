import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { OwnWorkspace } from "../../../../producers/client/client.ts";

export interface Session {
  /** Undefined until the server has said. */
  own: OwnWorkspace | undefined;
  /** For the operator. */
  switchTo(workspace: string): void;
}

export const SessionContext = createContext<Session>({ own: undefined, switchTo() {} });

export function useSession(): Session & { isAdmin: boolean; isOperator: boolean } {
  const session = useContext(SessionContext);
  const { scopes = [], operator = false } = session.own?.key ?? {};
  return { ...session, isAdmin: scopes.includes("admin"), isOperator: operator };
}
