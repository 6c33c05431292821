import { z } from "zod";
import { MAX_RULES, MAX_VALUES_PER_CONDITION, MAX_VARIANTS, MAX_WEIGHT } from "../../core/limits.ts";
import { labelOf } from "../../core/links/routing.ts";
import { TEXT } from "../../core/shapes.ts";
import { realCountry } from "../../producers/events/country.ts";
import { canonicalLanguage } from "../../producers/events/language.ts";
import { DEVICES, SYSTEMS } from "../../producers/events/user-agent.ts";
import { NAME } from "../../schemas/text.ts";

/** A link's rules and its split, as a request gives them. Each error ends a sentence that starts with the field's path. */

/** Items beyond the limit are not looked at, since there may be half a million. */
export function listOf<Item extends z.ZodType>(item: Item, most: number, what: string) {
  const error = `must be a list of at most ${most} ${what}`;
  const firstOf = (value: unknown) => (Array.isArray(value) ? value.slice(0, most + 1) : value);
  return z.preprocess(firstOf, z.array(item, error).max(most, error));
}

function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, `must be an object, with no fields but ${Object.keys(shape).join(", ")}`);
}

/** A value that no visitor can have would make a rule that never holds, and so is refused. */
function condition(expected: string, normal: (text: string) => string | null | undefined) {
  const error = `must be ${expected}`;
  const value = z
    .string(error)
    .refine((text) => normal(text), error)
    .overwrite((text) => normal(text) ?? text)
    .describe(expected);
  return listOf(value, MAX_VALUES_PER_CONDITION, "values").optional();
}

const oneOf = (names: string[]) =>
  condition(`one of ${names.join(", ")}`, (text) => names.find((name) => name.toLowerCase() === text.toLowerCase()));

const WHEN = fields({
  country: condition("a country's code, like DE", realCountry),
  device: oneOf(DEVICES),
  os: oneOf(SYSTEMS),
  language: condition("a language's tag, like de or pt-BR", canonicalLanguage),
}).refine((when) => Object.values(when).some((values) => values?.length), "must have a condition");

const CHOICE = {
  url: z.string("must be text"),
  name: NAME.optional().describe("What analytics calls it. Default: its place, counted from 1."),
};
const WEIGHT_ERROR = `must be a whole number from 0 to ${MAX_WEIGHT}`;
const WEIGHT = z.int(WEIGHT_ERROR).min(0, WEIGHT_ERROR).max(MAX_WEIGHT, WEIGHT_ERROR);

const areToldApart = (choices: { name?: string | undefined }[]): boolean =>
  new Set(choices.map(labelOf)).size === choices.length;

export const GIVEN_RULES = listOf(fields({ when: WHEN, ...CHOICE }), MAX_RULES, "rules")
  .refine(areToldApart, "must have different names")
  .nullable()
  .describe("The first whose conditions all hold gives the target");

export const GIVEN_SPLIT = listOf(fields({ ...CHOICE, weight: WEIGHT }), MAX_VARIANTS, "variants")
  .refine(areToldApart, "must have different names")
  .refine((split) => split.length === 0 || split.some(({ weight }) => weight > 0), "must have a weight above 0")
  .nullable()
  .describe("Shares out the visitors for whom no rule holds");

const SHOWN_CHOICE = { url: TEXT, name: TEXT.optional() };
const ANY_OF = z.array(TEXT).optional();
export const SHOWN_RULES = z.array(
  z.object({ when: z.object({ country: ANY_OF, device: ANY_OF, os: ANY_OF, language: ANY_OF }), ...SHOWN_CHOICE }),
);
export const SHOWN_SPLIT = z.array(z.object({ ...SHOWN_CHOICE, weight: z.int() }));
