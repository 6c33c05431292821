/** A point's `start` is in the installation's zone. Its clock time is shown as it stands, whatever the browser's zone. */

const format = (options: Intl.DateTimeFormatOptions) => {
  const formatter = new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" });
  return (start: string): string => formatter.format(new Date(`${start.slice(0, 19)}Z`));
};

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const DAY = { month: "short", day: "numeric" } as const;
const [clockOf, dayOf] = [format(CLOCK), format(DAY)];

export const POINT_LABELS = { hour: format({ ...DAY, ...CLOCK }), day: format({ ...DAY, year: "numeric" }) };

export const tickLabel = (start: string): string => (start.includes("T00:00") ? dayOf(start) : clockOf(start));

export const zoneOf = (start: string): string => `UTC${start.slice(19).replace(/^(Z|\+00:00)$/, "")}`;
