import { isInterval, isLinkTerm, isSubjectTerm, isTerm, propertyOf, UNKNOWN } from "../../core/analytics/terms.ts";
import type { Question } from "../../core/ports/analytics.ts";
import type { Parameters } from "../sql/engine.ts";

/** The parts of a question's SQL. Whatever a user has written is a parameter, and never in the text. */
export class QuestionSql {
  readonly parameters: Parameters = {};
  readonly isOwn: string;
  readonly isOfMetric: string;
  private readonly question: Question;
  private readonly filters: [term: string, values: string[]][];
  private given = 0;

  constructor(question: Question) {
    this.question = question;
    this.filters = Object.entries(question.filters);
    this.isOwn = `workspace = ${this.text(question.workspace)}`;
    this.isOfMetric = `metric = ${this.text(question.metric)}`;
  }

  text(value: string): string {
    const name = `given${this.given++}`;
    this.parameters[name] = value;
    return `$${name}::VARCHAR`;
  }

  get choosesLinks(): boolean {
    return this.question.user !== undefined || this.filters.some(([term]) => isLinkTerm(term));
  }

  get groupsLinks(): boolean {
    return this.question.groupBy.some(isLinkTerm);
  }

  /** A balance has none of what such a filter asks about. */
  get choosesEvents(): boolean {
    return this.filters.some(([term]) => isOfEvents(term));
  }

  /** The rows of the question's workspace and subjects, in a relation with those two columns. Needs `links`. */
  ofSubjects(relation: string): string {
    const rows = `(FROM ${relation} WHERE ${this.isOwn} AND ${this.allOf(isSubjectTerm)})`;
    if (!this.choosesLinks) return rows;
    const { user } = this.question;
    const isChosen = `${this.allOf(isLinkTerm)} AND ${user === undefined ? "true" : `owner = ${this.text(user)}`}`;
    const takesOthers = this.filters.every(([term, values]) => !isLinkTerm(term) || values.includes(UNKNOWN));
    return takesOthers
      ? `(FROM ${rows} ANTI JOIN (SELECT subject FROM links WHERE (${isChosen}) IS NOT TRUE) USING (subject))`
      : `(FROM ${rows} SEMI JOIN (SELECT subject FROM links WHERE ${isChosen}) USING (subject))`;
  }

  /** For a change. */
  isAsked(): string {
    const { from, to, measure } = this.question;
    return `${this.isOfMetric} AND kind <> 'balance' AND "time" >= ${timestamp(from)} AND "time" < ${timestamp(to)}
      AND ${this.allOf(isOfEvents)} ${measure === "actors" ? "AND actor IS NOT NULL" : ""}`;
  }

  /** What changes are first summed by, for each group. A link's terms are looked up afterwards, by the subject. */
  keys(edges: number[]): string[] {
    return this.question.groupBy.map((group) =>
      isInterval(group) ? intervalIndex(edges) : isLinkTerm(group) ? "subject" : this.valueOf(group),
    );
  }

  private allOf(isWanted: (term: string) => boolean): string {
    const conditions = this.filters.flatMap(([term, values]) => (isWanted(term) ? this.anyOf(term, values) : []));
    return conditions.join(" AND ") || "true";
  }

  private anyOf(term: string, values: string[]): string {
    const known = values.filter((value) => value !== UNKNOWN).map((value) => this.text(value));
    const [isAmong, isUnknown] =
      term === "tag"
        ? [`list_has_any(tags, [${known}])`, "coalesce(len(tags), 0) = 0"]
        : [`${this.valueOf(term)} IN (${known})`, `${this.valueOf(term)} IS NULL`];
    return `(${[...(known.length > 0 ? [isAmong] : []), ...(values.includes(UNKNOWN) ? [isUnknown] : [])].join(" OR ")})`;
  }

  private valueOf(term: string): string {
    const property = propertyOf(term);
    if (property !== undefined) return `properties[${this.text(property)}]`;
    if (!isTerm(term)) throw new Error(`${term} is not a term.`);
    return term === "kind" ? "split_part(subject, ':', 1)" : term;
  }
}

const isOfEvents = (term: string): boolean => !isSubjectTerm(term) && !isLinkTerm(term);
const timestamp = (time: number): string => `make_timestamptz(${time}::BIGINT * 1000)`;

/** Intervals of one length that follow each other. */
interface Run {
  index: number;
  start: number;
  length: number;
}

/** The number of a change's interval. DuckDB knows no zones here, and within a run that takes only a division. */
function intervalIndex(edges: number[]): string {
  const runs: Run[] = [];
  for (const [index, start] of edges.slice(0, -1).entries()) {
    const length = (edges[index + 1] as number) - start;
    if (runs.at(-1)?.length !== length) runs.push({ index, start, length });
  }
  function choose(among: Run[]): string {
    const half = among.length >> 1;
    const { index, start, length } = among[half] as Run;
    if (half === 0) return `${index} + (epoch_ms("time") - ${start}) // ${length}`;
    return `CASE WHEN "time" < ${timestamp(start)} THEN ${choose(among.slice(0, half))} ELSE ${choose(among.slice(half))} END`;
  }
  return choose(runs);
}
