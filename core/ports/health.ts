/** A stage of this server whose last step failed. */
export interface Trouble {
  stage: string;
  /** With the partition, for a stage whose partitions fail one by one. */
  name: string;
  code: string;
  /** It waits for an operator, and not for a store. */
  isHalt: boolean;
}

export interface Health {
  /** For each role of this server, the stages that it is of no use without. */
  vitalStages: Map<string, string[]>;
  troubles(): Trouble[];
}
