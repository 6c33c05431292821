import { path } from "./encoding.ts";
import type { Transport } from "./transport.ts";
import type { Freshness, Page, PageOptions, ReadOptions, WriteOptions } from "./types.ts";
import type { Answer, Query } from "./wire.ts";

export interface ToggleOptions extends WriteOptions, Query<"turnOn"> {}
/** What was asked for. A word with a later time may stand all the same. */
export type ToggleWritten = Answer<"turnOn">;
export type ToggleState = Answer<"getToggle">;

/** One toggle. Its members are actors, or for `comment` the ids of comments. */
export class ToggleCalls<Member = { actor: string }> {
  private readonly transport: Transport;
  private readonly plural: string;

  constructor(transport: Transport, metric: string) {
    this.transport = transport;
    this.plural = `${metric}s`;
  }

  async add(subject: string, member: string, options: ToggleOptions = {}): Promise<ToggleWritten> {
    return this.transport.write("PUT", this.pathOf(subject, member), options);
  }

  async remove(subject: string, member: string, options: ToggleOptions = {}): Promise<ToggleWritten> {
    return this.transport.write("DELETE", this.pathOf(subject, member), options);
  }

  async get(subject: string, member: string, options: ReadOptions = {}): Promise<ToggleState> {
    return this.transport.read(this.pathOf(subject, member), options);
  }

  /** Who has it on, newest first. */
  async members(
    subject: string,
    options: ReadOptions & PageOptions = {},
  ): Promise<Page<Member & { time: string }> & Freshness> {
    return this.transport.read(path`/subjects/${subject}/${this.plural}`, options);
  }

  /** What the actor has it on for, newest first. Not for comments. */
  async subjects(actor: string, options: ReadOptions & PageOptions = {}): Promise<Answer<"listToggled">> {
    return this.transport.read(path`/users/${actor}/${this.plural}`, options);
  }

  private pathOf(subject: string, member: string): string {
    return path`/subjects/${subject}/${this.plural}/${member}`;
  }
}
