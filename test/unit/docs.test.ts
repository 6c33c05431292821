import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const DOCS = readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const PAGES = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...DOCS];
const read = (page) => readFileSync(page, "utf8");
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("the links and the source files that %s names exist", (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  const paths = read(page).match(
    /(?<=`)(schemas|core|producers|processors|batch|serving|infra|app|cli|tools)\/[\w./-]+\.(ts|lua)(?=`)/g,
  );
  expect([...broken.map(([link]) => link), ...(paths ?? []).filter((path) => !existsSync(path))]).toEqual([]);
});

test("the README lists every page", () => {
  expect(DOCS.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});
