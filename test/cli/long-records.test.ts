import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { newEnvironment } from "../support/environment.ts";
import { cli, fileOf } from "../support/run-cli.ts";
import { times } from "../support/world.ts";

const text = (length) => randomBytes(length / 2).toString("hex");

test("long posts, many edits of one and long links fit in the least batch memory", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "1", TALLYHOUSE_BATCH_MEMORY_MB: "128" });
  const posts = times(2000, (id) => ({
    type: "post",
    id,
    author: "ada",
    body: text(30_000),
    audience: ["bob", "eve"],
  }));
  const edits = times(2500, () => ({ type: "post.edit", id: 0, body: text(30_000) }));
  const links = times(8000, (at) => ({ key: `k${at}`, url: `https://a.example/${text(8000)}` }));
  expect(await cli(env, "ingest", fileOf([...posts, ...edits]))).toMatchObject({ accepted: 4500 });
  expect(await cli(env, "links", "import", fileOf(links))).toMatchObject({ created: 8000 });

  expect(await cli(env, "reconcile")).toMatchObject({ status: 0, drift: 0 });
  expect(await cli(env, "erase", "eve")).toMatchObject({ status: 0, removed: { audiences: 2000 } });
  expect(await cli(env, "verify")).toMatchObject({ status: 0, differences: 0 });
  expect(await cli(env, "sql", "SELECT count(*)::INTEGER AS n FROM events WHERE length(body) > 30000")).toEqual([
    { n: 4500 },
  ]);
}, 400_000);
