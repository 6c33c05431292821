import { createReadStream } from "node:fs";
import { Agent, type IncomingMessage, type RequestOptions, request } from "node:http";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import type { HdfsLocation } from "./archive-location.ts";
import { ErrorReply, withAttempts } from "./attempts.ts";
import type { LocalFile } from "./remote-files.ts";

const REMOTE_ERROR = z.object({ RemoteException: z.object({ exception: z.string(), message: z.string().nullish() }) });
const REDIRECT = z.object({ Location: z.string() });

type Query = { op: string } & Record<string, string>;
type Method = "GET" | "PUT" | "DELETE";

/** HDFS itself says so. A bare 404 may come from anything that listens there. */
class NoSuchFile extends ErrorReply {}

export const unlessMissing = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error) => (error instanceof NoSuchFile ? undefined : Promise.reject(error)));

/** WebHDFS's calls, on names below the archive's root. */
export class WebHdfsClient {
  private readonly location: HdfsLocation;
  private readonly agent = new Agent({ keepAlive: true });

  constructor(location: HdfsLocation) {
    this.location = location;
  }

  pathOf(name: string): string {
    return `/${[...this.location.root, name].join("/")}`;
  }

  /** A call that the name node answers by itself. */
  call<T>(method: Method, name: string, query: Query, answer: z.ZodType<T>): Promise<T> {
    return withAttempts((signal) => this.askNameNode(method, name, query, answer, signal));
  }

  async read(name: string, signal: AbortSignal): Promise<Readable> {
    const url = await this.findDataNode("GET", name, { op: "OPEN" }, signal);
    return this.send(url, { method: "GET", signal });
  }

  async write(name: string, { path, bytes }: LocalFile, signal: AbortSignal): Promise<void> {
    // The log is trimmed on the strength of this file, and without the flag its blocks may be only in memory.
    const url = await this.findDataNode("PUT", name, { op: "CREATE", createflag: "create,sync_block" }, signal);
    const headers = { "content-type": "application/octet-stream", "content-length": String(bytes) };
    await text(await this.send(url, { method: "PUT", headers, signal }, createReadStream(path)));
  }

  /** The name node's own address, or its name service, which it tells a data node of with each write. None is made here. */
  async rpcAddress(): Promise<string> {
    const url = await withAttempts((signal) => this.findDataNode("PUT", "none", { op: "CREATE" }, signal));
    return new URL(url).searchParams.get("namenoderpcaddress") ?? Promise.reject(new Error("it names no name node"));
  }

  close(): void {
    this.agent.destroy();
  }

  private async findDataNode(method: Method, name: string, query: Query, signal: AbortSignal): Promise<string> {
    return (await this.askNameNode(method, name, { ...query, noredirect: "true" }, REDIRECT, signal)).Location;
  }

  private async askNameNode<T>(
    method: Method,
    name: string,
    query: Query,
    answer: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<T> {
    const { host, user } = this.location;
    const path = this.pathOf(name).split("/").map(encodeURIComponent).join("/");
    const parameters = new URLSearchParams({ ...query, ...(user && { "user.name": user }) });
    const body = await this.send(`http://${host}/webhdfs/v1${path}?${parameters}`, { method, signal });
    const parsed = answer.safeParse(jsonIn(await text(body)));
    if (!parsed.success) throw new Error(`its answer to ${query.op} is not that of WebHDFS`);
    return parsed.data;
  }

  /** Not with undici, which takes the unasked "100 Continue" of a data node for a broken reply. */
  private async send(url: string, options: RequestOptions, body?: Readable): Promise<Readable> {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(url, { ...options, agent: this.agent }, resolve).on("error", reject);
      if (body) pipeline(body, call).catch(reject);
      else call.end();
    });
    const { statusCode = 500 } = reply;
    if (statusCode < 300) return reply;
    const reason = await text(reply);
    const remote = REMOTE_ERROR.safeParse(jsonIn(reason)).data?.RemoteException;
    const Kind = remote?.exception === "FileNotFoundException" ? NoSuchFile : ErrorReply;
    throw new Kind(statusCode, remote ? `${remote.exception}: ${remote.message}` : reason);
  }
}

function jsonIn(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
