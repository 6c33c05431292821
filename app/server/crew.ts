import type { Question } from "../../core/ports/analytics.ts";
import type { Trouble } from "../../core/ports/health.ts";
import { withDeadline } from "../../infra/deadline.ts";
import type { Figures } from "../../serving/health/gauges.ts";
import type { Outcome } from "./analytics-duty.ts";
import type { Duty } from "./roles.ts";

/** A process that is busy for longer is not waited for. */
const ANSWER_MS = 1000;

const STARTING: Outcome = { failure: { code: "catching-up", message: "Analytics is starting.", isBadRequest: false } };

/** One process of a server, whether this one or another. */
export interface Member {
  /** Resolves once its requests are answered or cut off. It takes no more. */
  finishRequests(): Promise<void>;
  stopStages(): Promise<void>;
  runningStages(): Promise<string[]>;
  /** Of the requests that it has answered. */
  figures(): Promise<Figures>;
  /** Takes in the commands that are decided by now. */
  refresh(): Promise<void>;
  /** Only for the one that has this duty. */
  analyse(question: Question): Promise<Outcome>;
}

/** All processes of a server, as one of them sees them. */
export interface CrewView {
  troubles(): Trouble[];
  /** These are all the troubles of the process that calls. */
  report(troubles: Trouble[]): void;
  /** Of each process that takes requests. */
  figures(): Promise<Figures[]>;
  /** So that a change which one edge has answered for is served by the others on its port too. */
  refreshEdges(): Promise<void>;
  analyse(question: Question): Promise<Outcome>;
}

/** Makes the processes of one server look like one. It lives in the first of them. */
export class Crew {
  private readonly members: { member: Member; takesRequests: boolean; figures: Figures }[] = [];
  private readonly troubled = new Map<number, Trouble[]>();
  private readonly listeners: ((troubles: Trouble[]) => void)[] = [];
  private analyst: Member | undefined;

  add(member: Member, duties: Duty[], takesRequests: boolean): void {
    if (duties.includes("analytics")) this.analyst = member;
    this.members.push({ member, takesRequests, figures: [] });
  }

  viewFor(process: number): CrewView {
    return {
      troubles: () => this.troubles(),
      report: (troubles) => {
        this.troubled.set(process, troubles);
        for (const listener of this.listeners) listener(this.troubles());
      },
      figures: () => this.figures(),
      analyse: async (question) => this.analyst?.analyse(question) ?? STARTING,
      refreshEdges: async () => void (await Promise.all(this.fronts().map(({ member }) => ifInTime(member.refresh())))),
    };
  }

  onTroubles(listener: (troubles: Trouble[]) => void): void {
    this.listeners.push(listener);
    listener(this.troubles());
  }

  async each(call: "finishRequests" | "stopStages"): Promise<void> {
    await Promise.all(this.members.map(({ member }) => member[call]()));
  }

  async runningStages(): Promise<string[]> {
    const stages = await Promise.all(this.members.map(({ member }) => ifInTime(member.runningStages())));
    return [...new Set(stages.flatMap((some) => some ?? []))];
  }

  private troubles(): Trouble[] {
    return [...new Map([...this.troubled.values()].flat().map((trouble) => [trouble.name, trouble])).values()];
  }

  /** The last that it gave stand in for those of a busy process, since a counter that falls is taken for a restart. */
  private figures(): Promise<Figures[]> {
    return Promise.all(
      this.fronts().map(async (front) => {
        front.figures = (await ifInTime(front.member.figures())) ?? front.figures;
        return front.figures;
      }),
    );
  }

  private fronts(): Crew["members"] {
    return this.members.filter(({ takesRequests }) => takesRequests);
  }
}

/** A process that has ended is no answer either. That ends the server, which is not the caller's business. */
function ifInTime<T>(answer: Promise<T>): Promise<T | undefined> {
  return withDeadline(ANSWER_MS, () => answer).catch(() => undefined);
}
