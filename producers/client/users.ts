import { path } from "./encoding.ts";
import type { ToggleState, ToggleWritten } from "./toggles.ts";
import type { Transport } from "./transport.ts";
import type { PageOptions, ReadOptions, ViewerOptions, WriteOptions } from "./types.ts";
import type { Answer } from "./wire.ts";

export type User = Answer<"getUser">;
export type UserPage = Answer<"listFollowers">;
/** Newest first. */
export type PostPage = Answer<"getFeed">;

const followPath = (user: string, other: string): string => path`/users/${user}/following/${other}`;

export class UserCalls {
  private readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  async get(user: string, options: ReadOptions = {}): Promise<User> {
    return this.transport.read(path`/users/${user}`, options);
  }

  async follow(user: string, other: string, options: WriteOptions = {}): Promise<ToggleWritten> {
    return this.transport.write("PUT", followPath(user, other), options);
  }

  async unfollow(user: string, other: string, options: WriteOptions = {}): Promise<ToggleWritten> {
    return this.transport.write("DELETE", followPath(user, other), options);
  }

  /** Whether `user` follows `other`. */
  async getFollow(user: string, other: string, options: ReadOptions = {}): Promise<ToggleState> {
    return this.transport.read(followPath(user, other), options);
  }

  async following(user: string, options: ReadOptions & PageOptions = {}): Promise<UserPage> {
    return this.transport.read(path`/users/${user}/following`, options);
  }

  async followers(user: string, options: ReadOptions & PageOptions = {}): Promise<UserPage> {
    return this.transport.read(path`/users/${user}/followers`, options);
  }

  /** What the user wrote. */
  async posts(user: string, options: ViewerOptions & PageOptions = {}): Promise<PostPage> {
    return this.transport.read(path`/users/${user}/posts`, options);
  }

  /** The user's own posts, and those of whom they follow. */
  async feed(user: string, options: ReadOptions & PageOptions = {}): Promise<PostPage> {
    return this.transport.read(path`/users/${user}/feed`, options);
  }
}
