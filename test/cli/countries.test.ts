import { expect, test } from "vitest";
import { openApi } from "../support/api.ts";
import { ingestInto } from "../support/files.ts";
import { click } from "../support/world.ts";

test("a code for no country is unknown at the edge, through the API and in a file", async () => {
  const { world, shorten, visit, post, call } = await openApi({ settings: { COUNTRY_HEADER: "CF-IPCountry" } });
  await shorten({ alias: "x" });
  for (const country of ["XX", "zz", "br"]) {
    await visit("x", { "cf-ipcountry": country });
    await post(click("link:x", { country }));
    await ingestInto(world, `type,subject,country\nclick,link:x,${country}\n`);
  }
  await world.process();
  expect((await call("/v1/counts/link:x/breakdown?by=country")).items).toEqual([
    { value: null, count: 6 },
    { value: "BR", count: 3 },
  ]);
});
