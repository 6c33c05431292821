import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { BROWSER, openApi } from "../support/api.ts";
import { chromiumPath } from "../support/chromium.ts";
import { click, like, times } from "../support/world.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

test("the dashboard, from sign-in to a lost server", async () => {
  const api = await openApi();
  const admin = await api.as({ name: "test", scopes: ["admin"] });
  const browser = await chromium.launch({ executablePath: chromiumPath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ locale: "en-US", permissions: ["clipboard-read", "clipboard-write"] });
  page.setDefaultTimeout(10_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin !== api.url && faults.push(request.url()));

  const role = (kind, name) => page.getByRole(kind, { name, exact: true });
  const sees = (text, within = page) => within.getByText(text).first().waitFor();
  const press = (name) => role("button", name).press("Enter");
  const go = (route) => page.goto(`${api.url}/dashboard/#/${route}`);
  async function enter(label, text) {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  }

  expect(await api.call("/dashboard/nothing.js")).toMatchObject({ status: 404, code: "no-such-route" });
  await page.goto(`${api.url}/dashboard`);
  await enter("API key", "wrong");
  await sees("This API key is not known.");
  await enter("API key", api.key);
  await sees("Nothing counted in this window");
  await go("pipeline");
  await sees("This needs a key with the scope admin.");
  expect(await page.getByRole("alert").count()).toBe(0);
  await press("Sign out");
  await enter("API key", admin.key);

  await role("link", "Links").press("Enter");
  await sees("No links yet");
  await press("New link");
  await page.getByLabel("Target URL").fill("https://a.example/");
  await enter("Alias", "spring");
  await press("Edit spring");
  await enter("Title", MARKUP);
  await sees(MARKUP);
  await press("Copy spring");
  await sees(/^Copied/);
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`${api.url}/spring`);
  await press("QR code of spring");
  await page.getByAltText(/^QR code for/).evaluate((image) => image.decode());
  await page.keyboard.press("Escape");
  await enter("Search links", "autumn");
  await sees("No link matches");
  await enter("Search links", "spring");

  const visit = { country: "BR", referrer: "https://b.example/", userAgent: BROWSER };
  await api.world.send(...times(3, () => click("link:spring", visit)), like("link:spring", MARKUP));
  await role("link", "/spring").press("Enter");
  await sees("3 clicks in this range");
  const cards = { Countries: "Brazil 3", Referrers: "b.example 3", Browsers: "Firefox 3", Devices: "Desktop 3" };
  for (const [card, text] of Object.entries({ ...cards, "Who liked": MARKUP })) await sees(text, role("region", card));
  await api.post(click("link:spring"));
  await sees("Clicks 4 +4 today");
  await role("radio", "Today").press("Space");
  await role("img", "Bar chart of clicks by hour").waitFor();
  await press("Explain the totals");
  await sees("The served totals match the raw events.");

  const endOutage = api.world.cutOff("live.readMany");
  await sees("These numbers are partial.");
  endOutage();
  await go("top");
  await sees("link:spring 4");

  await go("pipeline");
  await sees("No reconcile has run yet");
  await press("Reconcile now");
  await sees("Reconciled 5 events, and corrected 0 values.");
  api.world.clock.time += 1000;
  await api.world.send(click("link:spring"));
  const mend = api.world.cutOff("archive.move");
  await press("Reconcile now");
  await sees(/Partition \d failed. cut off/);
  mend();
  await press("List them");
  await sees("No dead letter is waiting");

  await go("links");
  await press("Delete spring");
  await press("Delete");
  await sees("No links yet");
  expect((await api.visit("spring")).status).toBe(410);

  await page.context().setOffline(true);
  await role("link", "Pipeline").press("Enter");
  await sees("The server cannot be reached.");
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
  expect(faults).toEqual([]);
});
