import { readFileSync } from "node:fs";
import { geoNaturalEarth1, geoPath } from "d3-geo";
import countries from "i18n-iso-countries";
import { feature } from "topojson-client";
import type { WorldMap } from "../../serving/dashboard/world-map.ts";

/** Natural Earth's outlines, which are in the public domain. */
export const ATLAS = "node_modules/world-atlas";
const [WIDTH, HEIGHT] = [960, 440];
const ANTARCTICA = "010";

export function drawWorld(): WorldMap {
  const topology = JSON.parse(readFileSync(`${ATLAS}/countries-110m.json`, "utf8"));
  const all = feature(topology, topology.objects.countries) as unknown as GeoJSON.FeatureCollection;
  const features = all.features.filter(({ id }) => id !== ANTARCTICA);
  const draw = geoPath(geoNaturalEarth1().fitSize([WIDTH, HEIGHT], { ...all, features })).digits(1);
  return {
    width: WIDTH,
    height: HEIGHT,
    countries: features.map((each) => ({
      code: countries.numericToAlpha2(each.id ?? "") ?? null,
      path: draw(each) ?? "",
    })),
  };
}
