import { expect } from "vitest";
import { clientOf, openApi } from "./api.ts";

/** As `openApi`, with the operator's client and a way to make a workspace. */
export async function openWorkspaces(options) {
  const api = await openApi(options);
  const operator = await api.as({ name: "operator", scopes: ["admin"] });

  /** A client for a new key of the workspace. Its user is `test`, as in every other. */
  async function keyIn(workspace, fields = {}) {
    const made = await operator.call("/v1/keys", { name: "test", ...fields }, { "tallyhouse-workspace": workspace });
    expect(made).toMatchObject({ status: 201, workspace, operator: false });
    return { ...clientOf(api.url, made.key), made };
  }
  /** A client for its administrator. */
  async function workspace(name, limits = {}) {
    expect(await operator.call("/v1/workspaces", { name, ...limits })).toMatchObject({ status: 201, name });
    return keyIn(name, { scopes: ["admin"] });
  }
  async function addDomain(host, workspace, settings = {}) {
    expect(await operator.call("/v1/domains", { host, workspace, ...settings })).toMatchObject({ status: 201 });
  }
  return { ...api, operator, keyIn, workspace, addDomain };
}

/** One of everything, under names that every workspace uses, and with `mark` in whatever is its own. */
export async function furnish({ post, send, call, shorten, visit }, mark, { clicks = 1, domain, alias = mark } = {}) {
  const made = [
    await shorten({ alias, url: `https://a.example/${mark}`, title: mark, tags: [mark] }),
    await send("PATCH", `/v1/links/${alias}`, { url: `https://a.example/${mark}/edited` }),
    ...(domain ? [await shorten({ alias: "sale", domain, url: `https://a.example/${mark}` })] : []),
    await call("/v1/posts", { id: "42", author: "u7", body: `by ${mark}` }),
    await call("/v1/posts", { id: "43", author: "u7", body: `secret of ${mark}`, audience: ["u8"] }),
    await send("PUT", "/v1/users/u8/following/u7"),
    await send("PUT", `/v1/users/${mark}/following/u7`),
    await send("PUT", "/v1/subjects/post:42/likes/u7"),
    await send("PUT", `/v1/subjects/post:42/likes/${mark}`),
    await send("PUT", `/v1/subjects/post:${mark}/likes/u7`),
  ];
  expect(await visit(alias)).toMatchObject({ status: 302 });
  const click = { type: "click", subject: "post:42", actor: "u7", referrer: `https://${mark}.example/` };
  made.push(await post(Array.from({ length: clicks }, (_, id) => ({ ...click, id: `${mark}-${id}` }))));
  expect(made.filter(({ status }) => status >= 300)).toEqual([]);
}
