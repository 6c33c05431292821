import type { Properties } from "../../schemas/properties.ts";
import { MAX_NAME_BYTES } from "../../schemas/text.ts";

const UTM_NAMES = ["utm_source", "utm_medium", "utm_campaign"];

/** Each from the first of these URLs that has it. A visit is never refused for one, so it is made to fit. */
export function utmProperties(...urls: string[]): Properties | null {
  let properties: Properties | null = null;
  for (const url of urls) {
    if (!url.includes("utm_")) continue;
    const query = new URLSearchParams(/^[^?#]*\?([^#]*)/.exec(url)?.[1]);
    for (const name of UTM_NAMES) {
      const value = fitted(query.get(name) ?? "");
      if (value === "") continue;
      properties ??= {};
      properties[name] ??= value;
    }
  }
  return properties;
}

const [encoder, room] = [new TextEncoder(), Buffer.alloc(MAX_NAME_BYTES)];

function fitted(text: string): string {
  const { written } = encoder.encodeInto(text.replace(/\p{Cc}/gu, " ").trim(), room);
  return room.toString("utf8", 0, written);
}
