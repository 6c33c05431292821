import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { describe } from "../../serving/openapi/document.ts";
import { openApi } from "../support/api.ts";

test("the document is valid OpenAPI 3.1, and each of its routes exists and needs the scopes that it names", async () => {
  const api = await openApi();
  const document = await (await fetch(`${api.url}/openapi.json`)).json();
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");

  const page = await (await fetch(`${api.url}/docs`)).text();
  const writer = await api.as({ name: "writer", scopes: ["events"] });
  for (const [path, methods] of Object.entries(document.paths)) {
    for (const [method, { security }] of Object.entries(methods)) {
      const route = `${method.toUpperCase()} ${path}`;
      const reply = await writer.raw(method.toUpperCase(), path.replace(/\{\w+\}/g, "x"));
      const isAllowed = security.length === 0 || security.some(({ key }) => key.includes("events"));
      expect(await reply.text(), route).not.toContain("no-such-route");
      expect(reply.status !== 403, route).toBe(isAllowed);
      expect(page).toContain(`<h3>${route}</h3>`);
    }
  }
  const targets = [...page.matchAll(/href="#([^"]+)"/g)].map(([, id]) => id);
  expect(targets).toContain("SubjectCounts");
  for (const id of new Set(targets)) expect(page.split(`id="${id}"`), id).toHaveLength(2);
});

test("a path that has other methods is a 405 that lists them", async () => {
  const { raw } = await openApi();
  const [wrong, unknown] = [await raw("PUT", "/v1/posts/1?a=b"), await raw("PUT", "/v1/nothing")];
  expect([wrong.status, wrong.headers.get("allow"), unknown.status]).toEqual([405, "GET, HEAD, PATCH, DELETE", 404]);
});

test("a route that is not described is an error", () => {
  expect(() => describe("/v1/new", undefined)).toThrow("/v1/new");
});
