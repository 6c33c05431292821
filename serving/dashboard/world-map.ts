/** The build draws the map into this file of the bundle, and the page fetches it when it shows countries. */
export const WORLD_MAP_FILE = "world.json";

export interface WorldMap {
  width: number;
  height: number;
  /** Each with its outline as an SVG path. A disputed territory may have no code. */
  countries: { code: string | null; path: string }[];
}
