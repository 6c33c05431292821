import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { chromiumPath } from "./chromium.ts";

/** A page for a server's dashboard. `faults` collects its errors, and its requests to any other host. */
export async function openDashboard(url, options = {}) {
  const browser = await chromium.launch({ executablePath: chromiumPath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ locale: "en-US", ...options });
  page.setDefaultTimeout(30_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin !== url && faults.push(request.url()));

  const role = (kind, name) => page.getByRole(kind, { name, exact: true });
  return {
    page,
    faults,
    role,
    sees: (text, within = page) => within.getByText(text).first().waitFor(),
    press: (name) => role("button", name).press("Enter"),
    go: (route) => page.goto(`${url}/dashboard/#/${route}`),
    async enter(label, text) {
      await page.getByLabel(label, { exact: true }).fill(text);
      await page.keyboard.press("Enter");
    },
  };
}
