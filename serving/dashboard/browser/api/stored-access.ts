/** Who is signed in. Only the operator names a workspace. */
export interface Access {
  key: string;
  workspace?: string | undefined;
}

/** Session storage ends with the tab. Where the browser refuses it, the key lasts until the page is reloaded. */
const [KEY, WORKSPACE] = ["tallyhouse-key", "tallyhouse-workspace"];

export function storedAccess(): Access | null {
  try {
    const key = sessionStorage.getItem(KEY);
    return key === null ? null : { key, workspace: sessionStorage.getItem(WORKSPACE) ?? undefined };
  } catch {
    return null;
  }
}

export function storeAccess(access: Access | null): void {
  try {
    for (const [name, value] of Object.entries({ [KEY]: access?.key, [WORKSPACE]: access?.workspace })) {
      if (value === undefined) sessionStorage.removeItem(name);
      else sessionStorage.setItem(name, value);
    }
  } catch {
    // The page has it in memory.
  }
}
