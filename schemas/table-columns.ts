import { DIMENSIONS } from "./activity.ts";
import type { ColumnType } from "./fields.ts";

/** The tables that the batch job writes. */

export interface Table {
  columns: Record<string, ColumnType>;
  sortedBy: string[];
  /** It has a folder for each value of its column `date`. */
  isByDay?: true;
  /** Fewer than usual let a reader pass over more of a file. */
  rowsPerGroup?: number;
}

/** The folders' key is `day`. No column may have that name, or pandas cannot read them. */
export const CHANGES: Table = {
  columns: {
    workspace: "VARCHAR",
    subject: "VARCHAR",
    metric: "VARCHAR",
    time: "TIMESTAMPTZ",
    amount: "BIGINT",
    actor: "VARCHAR",
    ...Object.fromEntries(DIMENSIONS.map((name) => [name, "VARCHAR"])),
    properties: "MAP(VARCHAR, VARCHAR)",
    kind: "VARCHAR",
    member: "VARCHAR",
    date: "VARCHAR",
    position: "BIGINT",
    visitor_register: "INTEGER",
    visitor_rank: "INTEGER",
  },
  sortedBy: ["workspace", "subject", "position"],
  isByDay: true,
  rowsPerGroup: 16_384,
};

export const LINKS: Table = {
  columns: {
    workspace: "VARCHAR",
    subject: "VARCHAR",
    domain: "VARCHAR",
    key: "VARCHAR",
    url: "VARCHAR",
    owner: "VARCHAR",
    tags: "VARCHAR[]",
    title: "VARCHAR",
    created_at: "TIMESTAMPTZ",
    expires_at: "TIMESTAMPTZ",
  },
  sortedBy: ["workspace", "subject"],
};

/** A member's state is the row with the greatest `pos`, which is that of its latest word. */
export const MEMBERS: Table = {
  columns: {
    subject: "VARCHAR",
    metric: "VARCHAR",
    member: "VARCHAR",
    is_on: "BOOLEAN",
    ms: "BIGINT",
    pos: "BIGINT",
    since: "BIGINT",
  },
  sortedBy: ["subject"],
};

/** A total is the sum of its rows, and `opening` the part of it that is from balances. */
export const TOTALS: Table = {
  columns: {
    subject: "VARCHAR",
    metric: "VARCHAR",
    total: "DECIMAL(38, 0)",
    bots: "DECIMAL(38, 0)",
    opening: "DECIMAL(38, 0)",
    reset_at: "BIGINT",
    claimed_ms: "BIGINT",
  },
  sortedBy: ["subject"],
};

/** These two are what a job is told, and are not kept. */
export const DAYS: Table = { columns: { bucket: "BIGINT", day: "VARCHAR" }, sortedBy: [] };
export const SUBJECTS: Table = { columns: { subject: "VARCHAR" }, sortedBy: [] };
