import { ACTIVITY_FIELDS, SAID_FIELDS } from "./activity.ts";
import type { Topic } from "./avro.ts";
import { COMMAND_FIELDS } from "./command.ts";
import { COLUMN_TYPES, type ColumnType, type Field, type Fields, inOrder } from "./fields.ts";

export interface Column {
  name: string;
  type: ColumnType;
  /** The files of the first version lack it, and it reads as `unset` there. */
  isLater: boolean;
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

/** `first` are the fields of the first version, in the order of its columns. */
function columnsOf(fields: Fields, first: string): Column[] {
  const original = `${first} ${Object.keys(LOG_COLUMNS).join(" ")}`;
  return inOrder(original, Object.keys(fields)).map((name) => {
    const field = fields[name];
    const type = field ? COLUMN_TYPES[field.type] : (LOG_COLUMNS[name] as ColumnType);
    return { name, type, isLater: !original.split(/\s+/).includes(name), unset: field?.unset };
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
