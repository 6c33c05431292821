import { expect, test } from "vitest";
import { chooseTarget } from "../../core/links/routing.ts";
import { preferredLanguage } from "../../producers/events/language.ts";
import { times } from "../support/world.ts";

const NOBODY = { country: null, device: null, os: null, language: null, lot: 0 };
const rules = [
  { when: { country: ["DE", "AT"], device: ["mobile"], os: [] }, url: "first", name: "phones" },
  { when: { country: ["DE"] }, url: "second" },
  { when: { language: ["pt-BR", "fr"] }, url: "third" },
];

test.each([
  [{ country: "DE", device: "mobile" }, "first", { rule: "phones" }],
  [{ country: "DE", device: "desktop", language: "fr" }, "second", { rule: "2" }],
  [{ country: "AT" }, "own"],
  [{ language: "fr-CA" }, "third", { rule: "3" }],
  [{ language: "pt" }, "own"],
  [{ language: "fry" }, "own"],
  [{}, "own"],
])("%j goes to the %s target", (traits, url, taken) => {
  expect(chooseTarget({ url: "own", rules, split: [] }, { ...NOBODY, ...traits })).toEqual({ url, taken });
});

test("a split follows its weights exactly, gives nobody a weight of 0, and yields to a rule", () => {
  const split = [0, 3, 0, 1, 0].map((weight, at) => ({ url: `v${at + 1}`, weight }));
  const chosen = times(400, (at) => chooseTarget({ rules, split }, { ...NOBODY, lot: at / 400 }).taken.variant);
  expect(chosen).toEqual([...Array(300).fill("2"), ...Array(100).fill("4")]);
  expect(chooseTarget({ rules, split }, { ...NOBODY, country: "DE" }).url).toBe("second");
});

test.each([
  ["de-at,de;q=0.9,en;q=0.8", "de-AT"],
  ["en;q=0.5, fr", "fr"],
  ["de;q=0", null],
  ["*", null],
  [undefined, null],
  ["en_US!", null],
])("Accept-Language %j prefers %s", (header, tag) => expect(preferredLanguage(header)).toBe(tag));
