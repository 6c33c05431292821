import { ACTIVITY_FIELDS, SAID_FIELDS } from "./activity.ts";
import type { Topic } from "./avro.ts";
import { COMMAND_FIELDS } from "./command.ts";
import { COLUMN_TYPES, type ColumnType, type Field, type Fields, inOrder } from "./fields.ts";

export interface Column {
  name: string;
  type: ColumnType;
  /** What it reads as in a file from before it was added. */
  unset: Field["unset"];
}

/** `reason` and `raw` are set only for a record that could not be decoded. */
const LOG_COLUMNS: Record<string, ColumnType> = {
  generation: "INTEGER",
  partition: "INTEGER",
  offset: "BIGINT",
  arrived: "TIMESTAMPTZ",
  reason: "VARCHAR",
  raw: "BLOB",
};

function columnsOf(fields: Fields, first: string): Column[] {
  return inOrder(`${first} ${Object.keys(LOG_COLUMNS).join(" ")}`, Object.keys(fields)).map((name) => {
    const field = fields[name];
    return { name, type: field ? COLUMN_TYPES[field.type] : (LOG_COLUMNS[name] as ColumnType), unset: field?.unset };
  });
}

export const ARCHIVE_COLUMNS: Record<Topic, Column[]> = {
  activity: columnsOf(
    { ...ACTIVITY_FIELDS, type: { type: "text" } },
    `id type subject actor time country referrer browser os device bot visitor
     kind metric member amount body producer sequence`,
  ),
  commands: columnsOf(COMMAND_FIELDS, "id time action entity key body"),
};

/** Of the views `events` and `counted`, in which `type` says the kind. */
export const VIEW_COLUMNS = inOrder(
  `id type subject actor time country referrer bot partition offset
   browser os device visitor metric member amount body generation arrived`,
  SAID_FIELDS.filter((name) => name !== "kind"),
);
