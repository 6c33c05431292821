import { bareName } from "../../schemas/access/workspace-names.ts";
import { postSubject } from "../../schemas/feeds/post.ts";
import { type Counts, type CountsQuery, readCounts } from "../counts/counts.ts";
import type { MergedRows } from "../counts/merged-rows.ts";

/** The counts of one answer's posts. Those that are likely to be in it can be asked for before their content has come. */
export class PostCounts {
  private readonly rows: MergedRows;
  private readonly query: Omit<CountsQuery, "subjects">;
  private readonly asked = new Set<string>();
  private readonly reads: Promise<Counts[]>[] = [];

  constructor(rows: MergedRows, query: Omit<CountsQuery, "subjects">) {
    this.rows = rows;
    this.query = query;
  }

  expect(ids: string[]): void {
    const subjects = ids.map(postSubject).filter((subject) => !this.asked.has(subject));
    if (subjects.length === 0) return;
    for (const subject of subjects) this.asked.add(subject);
    const read = readCounts(this.rows, { ...this.query, subjects });
    // A failure is thrown by `of`.
    read.catch(() => {});
    this.reads.push(read);
  }

  /** In the order asked. */
  async of(ids: string[]): Promise<Counts[]> {
    this.expect(ids);
    const bySubject = new Map((await Promise.all(this.reads)).flat().map((counts) => [counts.subject, counts]));
    return ids.map((id) => bySubject.get(bareName(postSubject(id))) as Counts);
  }
}
