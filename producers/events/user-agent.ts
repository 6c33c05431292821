import Bowser from "bowser";
import { createIsbotFromList, isbotMatch, isbotPatterns, list } from "isbot";
import { TextCache } from "../../core/text-cache.ts";
import { nameProblem } from "../../schemas/text.ts";

/** Verdicts are made once and stored in the event, so that upgrading a library never changes an old count. */

export interface AgentVerdict {
  bot: boolean;
  /** Set for any agent that would be a bot's in a visit. */
  botName: string | null;
  browser: string | null;
  os: string | null;
  device: string | null;
}

/** Every value that a person's verdict can have. */
export const DEVICES = Object.values(Bowser.PLATFORMS_MAP).filter((name) => name !== "bot");
export const SYSTEMS = Object.values(Bowser.OS_MAP);

/** Both libraries run many patterns over the text, and real agents have said what they are by here. */
const MAX_AGENT_LENGTH = 512;
const MAX_BOT_NAME_LENGTH = 64;
const NO_AGENT: AgentVerdict = { bot: false, botName: null, browser: null, os: null, device: null };
const BLANK = { ofEvent: NO_AGENT, ofVisit: { ...NO_AGENT, bot: true } };
const verdicts = new TextCache<typeof BLANK>({ max: 10_000 });

/** An app begins with its own name and version, where a browser says Mozilla. */
const PRODUCT = /^(?!mozilla\/)[\p{L}\p{N}_ .%'-]+\/v?\d/iu;
const APP_PLATFORM = /\b(?:okhttp|dalvik|cfnetwork|alamofire|dart:io|android|ios|ipados|iphone|ipad)\b/i;
const CRAWLER = /bot\b|crawl|spider|scrape|preview|externalhit|https?:\/\//i;
/** Monitors, and libraries for servers and scripts, which `isbot` knows only by the form that apps have too. */
const SCRIPT =
  /^(?:axios|undici|got|ky|needle|superagent|deno|bun|ruby|faraday|libwww|lwp|reqwest|hackney|insomnia|k6|apachebench|ureq|reactornetty|kube-probe|prometheus|grafana|uptime-kuma|zabbix|consul|nuclei)\b/i;
/** The patterns that match a name of no meaning go by the form alone. */
const OF_FORM = new Set(["Example/1", "Example/1.2.3", "Example/1.2 (Example)", "Example/1.0;"].flatMap(isbotPatterns));
const isNamedBot = createIsbotFromList(list.filter((pattern) => !OF_FORM.has(pattern)));

/** For an event that a site or an app reports. It need not have an agent, and an app's is a person's. */
export const judgeUserAgent = (userAgent: string | null): AgentVerdict => judge(userAgent).ofEvent;

/** For a request for a link. People open links in a browser, and every browser names itself. */
export const judgeVisitor = (userAgent: string): AgentVerdict => judge(userAgent).ofVisit;

function judge(userAgent: string | null): typeof BLANK {
  const agent = userAgent?.slice(0, MAX_AGENT_LENGTH).trim();
  if (!agent || agent === "-") return BLANK;
  const known = verdicts.get(agent);
  if (known) return known;
  // Text that was pasted from a page has no-break spaces, with which any browser passes for a bot.
  const spaced = agent.replaceAll("\u00a0", " ");
  const { browser, os, platform } = Bowser.parse(spaced);
  const telltale = isbotMatch(spaced);
  const ofVisit = {
    bot: telltale !== null,
    botName: telltale === null ? null : usable(botNameIn(spaced, telltale)),
    browser: usable(browser.name),
    os: usable(os.name),
    device: usable(platform.type),
  };
  const verdict = { ofVisit, ofEvent: ofVisit.bot && isApp(spaced) ? { ...ofVisit, bot: false } : ofVisit };
  verdicts.set(agent, verdict);
  return verdict;
}

/** Where a bot that passes for a browser adds its own name. */
const BOT_WORD = /\b[\w.-]+(?:bot|crawler|spider)\b[\w.-]*/i;
const COMPATIBLE = /compatible; *(?! |msie)([\w .-]+)/i;
const ADDRESS = /\+?https?:\/\/[^\s;)]*|[^\s;(]*@[^\s;)]*/gi;

/** `Googlebot`, `curl` or `HeadlessChrome`: a word of the agent, without a version. `telltale` is what gave it away. */
function botNameIn(agent: string, telltale: string): string | undefined {
  const said = agent.replace(ADDRESS, "");
  const words = said.match(/\p{L}[\p{L}\p{N}_.-]*/gu) ?? [];
  const first = /^(?!mozilla\b)\p{L}[\p{L}\p{N}_.-]*/iu.exec(said)?.[0];
  const telling = words.find((word) => word.includes(telltale.trim().split(/[\s/]/)[0] || word));
  return (BOT_WORD.exec(said)?.[0] ?? first ?? COMPATIBLE.exec(said)?.[1]?.trim() ?? telling)?.slice(
    0,
    MAX_BOT_NAME_LENGTH,
  );
}

function isApp(agent: string): boolean {
  if (!PRODUCT.test(agent) || SCRIPT.test(agent)) return false;
  return APP_PLATFORM.test(agent) ? !CRAWLER.test(agent) : !isNamedBot(agent);
}

/** For an agent that it does not know, Bowser gives a piece of the text itself as the name, which must not keep the rest. */
function usable(name: string | undefined): string | null {
  return name === undefined || nameProblem(name) ? null : structuredClone(name);
}
