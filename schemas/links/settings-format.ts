import { isDeepStrictEqual } from "node:util";
import { z } from "zod";

export interface Setting {
  shape: z.ZodType;
  /** What a link has that does not name it. */
  unset?: unknown;
  /** For a setting that was added later, the version of the commands that brought it: 2, 3 and so on. */
  since?: number;
  /** The same for a value that an earlier version would refuse. */
  sinceOf?(value: never): number;
}

/** How a table of settings is stored. A link that uses no later setting is stored just as before there was one. */
export function settingsFormat<Table extends Record<string, Setting>>(table: Table) {
  type Settings = { -readonly [Name in keyof Table]: z.infer<Table[Name]["shape"]> };
  const settings = Object.entries(table);
  const objectOf = (shapeOf: (setting: Setting) => z.ZodType) =>
    z.strictObject(Object.fromEntries(settings.map(([name, setting]) => [name, shapeOf(setting)])));
  const versionOf = ([name, value]: [string, unknown]): number =>
    table[name]?.since ?? table[name]?.sinceOf?.(value as never) ?? 1;
  const newest = Math.max(...settings.map(([, { since = 1 }]) => since));
  const actionIn = (verb: string, version: number): string => (version === 1 ? verb : `${verb}.v${version}`);

  return {
    /** All links that leave a list out share one, which an edge with a million of them notices. */
    whole: objectOf(({ shape, unset, since }) =>
      since ? shape.default(() => unset) : shape,
    ) as unknown as z.ZodType<Settings>,
    /** With no defaults, or an edit of one setting would reset the others. */
    changes: objectOf(({ shape }) => shape.optional()) as unknown as z.ZodType<Partial<Settings>>,
    unset: Object.fromEntries(settings.map(([name, { unset }]) => [name, unset])) as Partial<Settings>,

    stored(whole: Settings): Partial<Settings> {
      const used = settings.filter(([name, { unset, since }]) => !since || !isDeepStrictEqual(whole[name], unset));
      return Object.fromEntries(used.map(([name]) => [name, whole[name]])) as Partial<Settings>;
    },
    /** Like `update.v2` if it names a later setting, since a process halts at an action that it does not know. */
    actionFor: (verb: string, named: Partial<Settings>, atLeast = 1): string =>
      actionIn(verb, Math.max(atLeast, ...Object.entries(named).map(versionOf))),
    knownActions: (verb: string): string[] => Array.from({ length: newest }, (_, index) => actionIn(verb, index + 1)),
  };
}
