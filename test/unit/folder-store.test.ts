import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FolderStore } from "../../infra/archive/folder-store.ts";
import { tempDir } from "../support/environment.ts";
import { fileOf } from "../support/run-cli.ts";

test("of racing creations of one name, one wins whole and nothing else is left", async () => {
  const store = new FolderStore(tempDir());
  expect(await store.list("a")).toEqual([]);
  const contents = ["first", "second", "third"];
  const won = await Promise.all(contents.map((content) => store.createIfAbsent("a/b/c", fileOf(content))));
  expect(contents.filter((_, index) => won[index])).toEqual([readFileSync(await store.localPath("a/b/c"), "utf8")]);
  expect(await store.list("a")).toEqual(["a/b/c"]);
  await store.remove("a/b/c");
  expect(await store.list("a")).toEqual([]);
});
