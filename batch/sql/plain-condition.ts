import { quoted } from "../../schemas/text.ts";
import type { Session } from "./engine.ts";
import { refusedQuery } from "./sandbox.ts";
import { literal } from "./sql-text.ts";

/**
 * DuckDB's memory limit does not cover the texts and lists that an expression makes, and a retraction runs in a server that
 * other workspaces use. So a customer's condition may only compare an event's own columns, and make nothing long.
 */

const CLASSES = [
  "COLUMN_REF",
  "CONSTANT",
  "COMPARISON",
  "CONJUNCTION",
  "OPERATOR",
  "BETWEEN",
  "CASE",
  "CAST",
  "TYPE",
  "FUNCTION",
];
const FUNCTIONS =
  /^(?:[-+*%]|\/\/?|!?~~\*?|not_i?like_escape|i?like_escape|starts_with|ends_with|contains|regexp_matches|regexp_full_match|length|now|epoch|epoch_ms|date_part|date_trunc|trunc|to_(?:second|minute|hour|day|week|month|year)s)$/;
const CASTS = /^(?:BOOLEAN|INT(?:EGER)?|BIGINT|DOUBLE|DATE|INTERVAL|TIMESTAMP(?:TZ| WITH TIME ZONE)?)$/i;

interface Node {
  class?: string;
  function_name?: string;
  type_name?: string;
}

/** For a SELECT with a customer's condition in it. Throws unless that is plain. */
export async function requirePlainCondition(session: Session, select: string): Promise<void> {
  const [row] = await session.all<{ tree: string }>(`SELECT json_serialize_sql(${literal(select)})::VARCHAR AS tree`);
  const refuse = (what: string): never => {
    throw refusedQuery(`only the operator's conditions can have ${what}. Compare the columns of an event with values.`);
  };
  const { statements, error_message: problem } = JSON.parse(row?.tree ?? "", (_, node: Node | null) => {
    if (node?.class && !CLASSES.includes(node.class)) refuse(`a ${node.class.toLowerCase()}`);
    if (node?.function_name && !FUNCTIONS.test(node.function_name))
      refuse(`the function ${quoted(node.function_name)}`);
    if (node?.type_name && !CASTS.test(node.type_name)) refuse(`a cast to ${quoted(node.type_name)}`);
    return node;
  });
  if (problem) throw refusedQuery(problem);
  if (statements.length !== 1 || statements[0].node.type !== "SELECT_NODE") refuse("a further query");
}
