import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";

const BELOW_APP = ["schemas", "core", "producers", "processors", "batch", "serving", "infra"];
const MAY_IMPORT = {
  schemas: [],
  core: ["schemas"],
  producers: ["core", "schemas"],
  processors: ["core", "schemas"],
  batch: ["core", "schemas"],
  serving: ["core", "schemas", "producers"],
  infra: ["core", "schemas"],
  app: BELOW_APP,
  cli: [...BELOW_APP, "app"],
  tools: [...BELOW_APP, "app", "cli"],
};

/** Of types too. */
function importsIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  return files.flatMap((name) => {
    const file = join(folder, name);
    const paths = readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]+)"/g);
    return [...paths].map(([, path]) => ({ file, target: join(dirname(file), path) }));
  });
}

test.each(Object.entries(MAY_IMPORT))("%s imports only from %j", (folder, allowed) => {
  const imports = importsIn(folder);
  expect(imports.length).toBeGreaterThan(0);
  expect(imports.filter(({ target }) => ![folder, ...allowed].includes(target.split(sep)[0]))).toEqual([]);
});

test("no file imports itself by way of others", () => {
  const imports = Object.keys(MAY_IMPORT).flatMap(importsIn);
  const [seen, circles] = [new Set(), []];
  function visit(file, way) {
    if (way.includes(file)) return circles.push([...way.slice(way.indexOf(file)), file]);
    if (seen.has(file)) return;
    seen.add(file);
    for (const each of imports) if (each.file === file) visit(each.target, [...way, file]);
  }
  for (const { file } of imports) visit(file, []);
  expect(circles).toEqual([]);
});
