/** The property that Shlink's visits get. They are the very clicks that its export of links has as a number. */
export const IMPORTED_VISIT = { property: "imported_from", value: "shlink" } as const;

/** What a workspace counts of the time before its links were imported. Both are by subject, and leave out what is retracted. */
export interface PastClicks {
  /** When each opening balance reached the log. */
  balanceTimes(): Promise<Map<string, number>>;
  /** How many imported visits are in each total. */
  visits(): Promise<Map<string, number>>;
}
