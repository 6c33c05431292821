import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { TextCache } from "../../core/text-cache.ts";
import { trustProxies } from "../../producers/events/client-address.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import { judgeUserAgent, judgeVisitor } from "../../producers/events/user-agent.ts";

test.each([
  "okhttp/4.12.0",
  "MyApp/3.2.1",
  "My App/3",
  "NewsReader/12 CFNetwork/1494.0.7 Darwin/23.4.0",
  "Shop/3.2.1 (com.example.shop; build:12; iOS 17.0.0) Alamofire/5.8.0",
  "Dalvik/2.1.0 (Linux; U; Android 13; Pixel 7 Build/TQ3A)",
  "Dart/3.2 (dart:io)",
])("an event with the agent %s is a person's", (agent) => {
  expect(judgeUserAgent(agent).bot).toBe(false);
});

test.each([
  "curl/8.5.0",
  "node",
  "undici",
  "node-fetch/1.0",
  "axios/1.6.7",
  "python-requests/2.31.0",
  "Go-http-client/2.0",
  "Wget/1.21",
  "kube-probe/1.29",
  "Prometheus/2.45.0",
  "Googlebot/2.1",
  "WhatsApp/2.23.20.0",
  "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)",
  "ExampleBot/1.0 (Android; +https://bot.example)",
  "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X) (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
])("an event with the agent %s is a bot's", (agent) => {
  expect(judgeUserAgent(agent).bot).toBe(true);
});

test("a site is one referrer however it is spelt", () => {
  const spellings = [
    "https://www.news.example/a",
    "news.example",
    "https://news.example./",
    "HTTP://WWW.News.Example.:80",
  ];
  expect([...spellings, "https://www.example/"].map(referrerHost)).toEqual([
    ...Array(4).fill("news.example"),
    "www.example",
  ]);
});

test("no cache keeps the long text that its key was cut from", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const held = () => collect() ?? process.memoryUsage().heapUsed;
  const [cache, isProxy, before] = [new TextCache({ max: 1000 }), trustProxies(["loopback"]), held()];
  for (let at = 0; at < 500; at++) {
    const header = Buffer.from(`AnUnknownBrowser${at}/1 (x) `.padEnd(160_000, "x")).toString();
    judgeVisitor(header);
    isProxy(header);
    isProxy(header.slice(0, 30));
    cache.set(header.slice(0, 30), true);
  }
  // The headers come to 80 MB.
  expect(held() - before).toBeLessThan(10_000_000);
  expect(cache.size).toBe(500);
});

test.each([
  [
    "DoCoMo/2.0 N905i(c100;TB;W24H16) (compatible; Googlebot-Mobile/2.1; +http://www.google.com/bot.html)",
    "Googlebot-Mobile",
  ],
  ["Mozilla/5.0 (compatible; YandexImages/3.0; +http://yandex.com/bots)", "YandexImages"],
  ["Sogou web spider/4.0(+http://www.sogou.com/docs/help/webmasters.htm#07)", "Sogou"],
  [
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/120.0.0.0 Safari/537.36",
    "HeadlessChrome",
  ],
  ["Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "Slackbot-LinkExpanding"],
  ["python-requests/2.31.0 me@example.com", "python-requests"],
])("the bot %s is called %s", (agent, name) => {
  expect(judgeVisitor(agent).botName).toBe(name);
});
