import { CHECK_TIMEOUT_MS } from "../server.ts";

export async function checkHttpOk(url: string): Promise<void> {
  const response = await fetch(url, {
    headers: { accept: "application/json" },
    signal: AbortSignal.timeout(CHECK_TIMEOUT_MS),
  });
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
}
