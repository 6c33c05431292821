/** A record's table of fields, and what is made of it. */

export type ColumnType = (typeof COLUMN_TYPES)[keyof Values] | "INTEGER" | "DECIMAL(38, 0)" | "BLOB" | "VARCHAR[]";

interface Values {
  text: string;
  number: number;
  /** In milliseconds since 1970. */
  time: number;
  flag: boolean;
  map: Record<string, string>;
}

export const COLUMN_TYPES = {
  text: "VARCHAR",
  number: "BIGINT",
  time: "TIMESTAMPTZ",
  flag: "BOOLEAN",
  map: "MAP(VARCHAR, VARCHAR)",
} as const satisfies Record<keyof Values, string>;

export interface Field {
  type: keyof Values;
  /** Its default in Avro, and so its value in records and files from before it was added. */
  unset?: null | number | boolean;
  /** Its values come again and again, so the reader keeps the recent ones. */
  isCommon?: true;
}

export type Fields = Record<string, Field>;

export type RecordOf<Table extends Fields> = {
  -readonly [Name in keyof Table]: Values[Table[Name]["type"]] | (Table[Name] extends { unset: null } ? null : never);
};

export type NamesWith<Table, Trait> = { [Name in keyof Table]: Table[Name] extends Trait ? Name : never }[keyof Table];

export function namesWith<Table extends Fields, Trait extends string>(table: Table, trait: Trait) {
  return Object.keys(table).filter((name) => trait in (table[name] as Field)) as NamesWith<
    Table,
    Record<Trait, true>
  >[];
}

/** For columns whose order users may rely on: those of `first` as they are listed, and then the later ones. */
export const inOrder = (first: string, all: string[]): string[] => [...new Set([...first.split(/\s+/), ...all])];

/**
 * A function that gives an object with one expression for each field. It is compiled, as the Avro library's readers are,
 * since filling an object in a loop over names costs several times as much.
 */
export function compileBuilder<Input, Built>(
  names: string[],
  expression: (name: string) => string,
): (input: Input) => Built {
  const properties = names.map((name) => `${name}: ${expression(name)}`);
  return new Function("input", `return { ${properties.join(", ")} };`) as (input: Input) => Built;
}
