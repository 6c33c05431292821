import { LEASE_MS } from "./copies.ts";

/** The files whose paths this process has handed out, for as long as one of its queries may be reading them. */
export class Loans {
  private readonly loans = new Map<string, { borrowers: number; lentAt: number }>();
  /** A query that asks for many files starts only when it has the last, so their loans all begin then. */
  private readonly waiting = new Set<string>();
  private fetching = 0;
  private readonly now: () => number;

  constructor(now: () => number) {
    this.now = now;
  }

  async lend(name: string, fetch: () => Promise<string>): Promise<string> {
    this.loans.set(name, { borrowers: (this.loans.get(name)?.borrowers ?? 0) + 1, lentAt: this.now() });
    this.waiting.add(name);
    this.fetching++;
    try {
      return await fetch();
    } finally {
      if (--this.fetching === 0) {
        for (const each of this.waiting) Object.assign(this.loans.get(each) ?? {}, { lentAt: this.now() });
        this.waiting.clear();
      }
    }
  }

  /** Whether that was the file's last borrower. */
  takeBack(name: string): boolean {
    const loan = this.loans.get(name);
    return loan !== undefined && --loan.borrowers === 0 && this.loans.delete(name);
  }

  /** A query gets its paths while it runs or shortly before. So an earlier loan than that of the oldest query is over. */
  outstanding(oldestQueryStart: number | undefined): string[] {
    for (const [name, { lentAt }] of this.loans) {
      if (lentAt < (oldestQueryStart ?? this.now()) - LEASE_MS && !this.waiting.has(name)) this.loans.delete(name);
    }
    return [...this.loans.keys()];
  }
}
