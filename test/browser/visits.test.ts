import { once } from "node:events";
import { createServer } from "node:http";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { BROWSER, openApi } from "../support/api.ts";
import { chromiumPath } from "../support/chromium.ts";
import { EVENTUALLY } from "../support/run-cli.ts";

async function openPage(options) {
  const browser = await chromium.launch({ executablePath: chromiumPath });
  onTestFinished(() => browser.close());
  return browser.newPage({ userAgent: BROWSER, ...options });
}

test("a link that is missing, ended or private shows a page that fits a phone, with no script", async () => {
  const { url, shorten, send } = await openApi({ settings: { VIEWER_SECRET: "s".repeat(32) } });
  await shorten({ alias: "private", viewers: ["ada"] });
  await shorten({ alias: "ended" });
  await send("DELETE", "/v1/links/ended");
  const page = await openPage({ viewport: { width: 320, height: 568 }, isMobile: true });
  for (const [path, status, heading] of [
    ["%3Cb%3Emissing", 404, "There is no link here"],
    ["ended", 410, "This link was removed"],
    ["private", 401, "This link is private"],
  ]) {
    expect((await page.goto(`${url}/${path}`)).status()).toBe(status);
    expect(await page.getByRole("heading").textContent()).toBe(heading);
    const shown = () => [
      document.scripts.length,
      document.documentElement.scrollWidth,
      getComputedStyle(document.body).fontSize,
    ];
    expect(await page.evaluate(shown)).toEqual([0, 320, "18px"]);
  }
});

test.each([
  ["a link element", (href) => `<link rel="prefetch" href="${href}">`],
  [
    "speculation rules",
    (href) => `<script type="speculationrules">${JSON.stringify({ prefetch: [{ urls: [href] }] })}</script>`,
  ],
])("a prefetch by %s is no click, and does not hide the one that follows", async (_, markup) => {
  const { url, world, shorten } = await openApi();
  const site = createServer((request, response) => {
    const body = request.url === "/" ? `${markup(`${url}/x`)}<a href="${url}/x">go</a>` : "<h1>arrived</h1>";
    response.writeHead(200, { "content-type": "text/html" }).end(body);
  }).listen(0, "127.0.0.1");
  await once(site, "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const home = `http://127.0.0.1:${site.address().port}/`;
  await shorten({ alias: "x", url: `${home}target` });

  const page = await openPage();
  await page.goto(home);
  await expect.poll(async () => (await fetch(`${url}/metrics`)).text(), EVENTUALLY).toMatch(/status="403"\} [1-9]/);
  await world.process();
  expect(await world.total("link:x")).toBe(0);
  await page.getByRole("link").click();
  await page.getByText("arrived").waitFor();
  await world.process();
  expect(await world.total("link:x")).toBe(1);
});
