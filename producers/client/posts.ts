import { path } from "./encoding.ts";
import type { Transport } from "./transport.ts";
import type { Freshness, ViewerOptions, WriteOptions } from "./types.ts";
import type { Answer, Body } from "./wire.ts";

export type Post = Answer<"getFeed">["items"][number];
export type PostChanges = Body<"editPost">;
export type NewPost = Body<"createPost">;
export type PostWritten = Answer<"createPost">;

export class PostCalls {
  private readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  async create(post: NewPost, options: WriteOptions = {}): Promise<PostWritten> {
    return this.transport.write("POST", "/posts", options, post);
  }

  /** Fails with `no-such-post` also if it is deleted, or not shown to `viewer`. */
  async get(id: string, options: ViewerOptions = {}): Promise<Post & Freshness> {
    return this.transport.read(path`/posts/${id}`, options);
  }

  /** Up to 200, in the order asked. Those that are deleted, or not shown to `viewer`, are left out. */
  async getMany(ids: readonly string[], options: ViewerOptions = {}): Promise<Answer<"getPosts">> {
    return this.transport.read("/posts", options, { id: ids });
  }

  /** The post is not looked up, so this succeeds for any id. */
  async update(id: string, changes: PostChanges, options: WriteOptions = {}): Promise<PostWritten> {
    return this.transport.write("PATCH", path`/posts/${id}`, options, changes);
  }

  async delete(id: string, options: WriteOptions = {}): Promise<PostWritten> {
    return this.transport.write("DELETE", path`/posts/${id}`, options);
  }
}
