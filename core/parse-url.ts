/** As a browser reads it. `URL.canParse` is no help: Node 20's refuses hosts like `bücher.example` once it is hot. */
export function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}
