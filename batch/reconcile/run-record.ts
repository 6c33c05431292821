import type { Attempt, PartitionReport } from "../../core/audit/runs.ts";
import { isoTime } from "../../core/calendar.ts";
import { TallyhouseError } from "../../core/errors.ts";
import type { PartitionJob } from "../../core/ports/jobs.ts";
import { attemptName, reportName } from "../../schemas/archive-layout.ts";
import { generationOf, offsetOf, type Position } from "../../schemas/log/position.ts";
import { saveJson } from "../archive/save-json.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import type { Span } from "../job/span.ts";
import type { Summary } from "../job/survey.ts";
import { Findings } from "../publish/findings.ts";

/** What `runs` shows of one partition's job. */
export class RunRecord {
  readonly findings = new Findings(() => this.saveAttempt());
  /** Names the attempt. */
  cut: Position = 0;
  /** The job has committed its tables, and so does not start again. */
  isCommitted = false;
  private readonly ports: WholeLogPorts;
  private readonly job: PartitionJob;
  private readonly startedAt: number;

  constructor(ports: WholeLogPorts, job: PartitionJob) {
    this.ports = ports;
    this.job = job;
    this.startedAt = ports.now();
  }

  async finish({ partition, floor, cut, full }: Span, { events, deadLetters }: Summary): Promise<PartitionReport> {
    const { ports, findings, startedAt } = this;
    const place = (position: Position) => ({ generation: generationOf(position), offset: offsetOf(position) });
    const report: PartitionReport = {
      version: 1,
      run: this.job.run,
      partition,
      full,
      from: full ? { generation: 1, offset: 0 } : place(floor),
      to: place(cut),
      startedAt: isoTime(startedAt),
      durationMs: ports.now() - startedAt,
      events,
      drift: findings.count,
      deadLetters,
      liveCompared: findings.liveCompared,
      corrections: findings.listed,
    };
    await saveJson(ports.engine, report, (file) =>
      ports.archive.store.createIfAbsent(reportName(report.run, partition), file),
    );
    return report;
  }

  /** The archive may be what has failed, and then the caller's error is the one to tell. */
  async fail({ code, message }: TallyhouseError): Promise<void> {
    await this.saveAttempt({ code, message }).catch((error) => {
      if (!(error instanceof TallyhouseError)) throw error;
    });
  }

  private saveAttempt(error?: Attempt["error"]): Promise<void> {
    const { ports, job, findings } = this;
    const attempt: Attempt = {
      partition: job.partition,
      startedAt: isoTime(this.startedAt),
      drift: findings.count,
      error,
      corrections: findings.listed,
    };
    const name = attemptName(job.run, job.partition, this.cut);
    return saveJson(ports.engine, attempt, (file) => ports.archive.store.replace(name, file));
  }
}
