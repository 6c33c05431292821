import { readFile } from "node:fs/promises";
import { BadRequest, messageOf } from "../../core/errors.ts";
import { DAY_MS, DEFAULT_ALIAS_LENGTH, MAX_ALIAS_LENGTH, MAX_ALLOWANCE } from "../../core/limits.ts";
import { trustProxies } from "../../producers/events/client-address.ts";
import { FORBIDDEN_SCHEMES } from "../../schemas/links/link.ts";
import type { DefaultAllowances } from "../../serving/access/allowances.ts";
import { openGeoDatabase, shippedGeoFile } from "../../serving/edge/geo-database.ts";
import type { OriginRules } from "../../serving/edge/origin.ts";
import { Blocklist } from "../../serving/links/blocklist.ts";
import type { LinkPolicy } from "../../serving/links/link-policy.ts";
import { USUAL_SCHEMES } from "../../serving/links/target.ts";
import type { SettingName } from "./setting-names.ts";
import type { Variables } from "./variables.ts";

const DEFAULT_LINK_DAYS = 730;
const MAX_DAYS = 36_500;
/** As long as the hash, which RFC 7518 asks of an HS256 key. */
const MIN_SECRET_BYTES = 32;

/** What only a server needs. */
export interface EdgeSettings {
  /** Its `publicUrl` is empty if none is set, and it knows of no domains. */
  policy: LinkPolicy;
  origin: OriginRules;
  allowances: DefaultAllowances;
}

/** Reads the files that the settings name too, so that a bad one stops the start. */
export async function readEdgeSettings(env: Variables): Promise<EdgeSettings> {
  return {
    policy: await readLinkPolicy(env),
    origin: await readOriginRules(env),
    allowances: {
      requestsPerMinute: env.integer("REQUESTS_PER_MINUTE", 1, MAX_ALLOWANCE) ?? 600_000,
      linksPerDay: env.integer("LINKS_PER_DAY", 0, MAX_ALLOWANCE) ?? 100_000,
    },
  };
}

export async function readOriginRules(env: Variables): Promise<OriginRules> {
  const isHeaderName = (text: string): boolean => /^[\w-]+$/.test(text);
  const openGeoFile = async (path: string) => openGeoDatabase(await readFile(path));
  return {
    isProxy: await load(env, "TRUSTED_PROXIES", async (text) => trustProxies(text.split(/[\s,]+/))),
    countryHeader: env.checked("COUNTRY_HEADER", "a header's name, like CF-IPCountry", isHeaderName)?.toLowerCase(),
    countryOf: (await load(env, "GEOIP_FILE", openGeoFile)) ?? (await openGeoFile(shippedGeoFile())),
    requestIdHeader: env
      .checked("REQUEST_ID_HEADER", "a header's name, like X-Request-Id", isHeaderName)
      ?.toLowerCase(),
  };
}

async function readLinkPolicy(env: Variables): Promise<LinkPolicy> {
  const isLongEnough = (text: string): boolean => Buffer.byteLength(text) >= MIN_SECRET_BYTES;
  const secret = env.checked("VIEWER_SECRET", `at least ${MIN_SECRET_BYTES} bytes long`, isLongEnough);
  const href = (name: SettingName): string | undefined => env.text(name) && new URL(env.url(name, "http")).href;
  env.checked("PUBLIC_URL", "a URL with no query, fragment or user", (text) => !/[?#@]/.test(text));
  const reuseDays = env.integer("ALIAS_REUSE_DAYS", 1, MAX_DAYS);
  const blocklist = new Blocklist();
  await load(env, "BLOCKLIST_FILE", (path) => blocklist.follow(path));
  return {
    publicUrl: href("PUBLIC_URL")?.replace(/\/+$/, "") ?? "",
    homeUrl: href("HOME_URL"),
    maxAliasLength: env.integer("ALIAS_LENGTH", 1, MAX_ALIAS_LENGTH) ?? DEFAULT_ALIAS_LENGTH,
    isDomain: () => false,
    blocklist,
    blocklistFile: env.text("BLOCKLIST_FILE"),
    schemes: [...new Set([...USUAL_SCHEMES, ...((await load(env, "URL_SCHEMES", readSchemes)) ?? [])])],
    defaultLifeMs:
      env.text("LINK_DAYS") === "never" ? null : (env.integer("LINK_DAYS", 1, MAX_DAYS) ?? DEFAULT_LINK_DAYS) * DAY_MS,
    reuseAfterMs: reuseDays && reuseDays * DAY_MS,
    viewerSecret: secret === undefined ? undefined : Buffer.from(secret),
  };
}

async function readSchemes(text: string): Promise<string[]> {
  const schemes = (text.toLowerCase().match(/[^\s,]+/g) ?? []).map((each) => each.replace(/:(\/\/)?$/, ""));
  for (const scheme of schemes) {
    if (!/^[a-z][a-z0-9+.-]*$/.test(scheme)) throw new Error(`${scheme} is not a scheme`);
    if (FORBIDDEN_SCHEMES.includes(scheme)) throw new Error(`${scheme} is never allowed`);
  }
  return schemes;
}

async function load<T>(env: Variables, name: SettingName, read: (text: string) => Promise<T>): Promise<T | undefined> {
  const text = env.text(name);
  if (text === undefined) return undefined;
  return read(text).catch((cause) => {
    throw new BadRequest("invalid-setting", `TALLYHOUSE_${name} cannot be used: ${messageOf(cause)}`, { cause });
  });
}
