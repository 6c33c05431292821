import { once } from "node:events";
import { connect, type Socket } from "node:net";

/** An HTTP client that does as little as it can, since it shares the cores with what it measures. */

export interface Load {
  port: number;
  connections: number;
  seconds: number;
  /** Requests a second. Without it each connection asks again as soon as it has its answer. */
  rate?: number | undefined;
  /** The run ends early after this many. */
  requests?: number;
  /** Any other ends the run. */
  status: number;
  /** A whole request, whose answer must state its length. */
  next(): Buffer;
}

export interface Latencies {
  perSecond: number;
  p50: number;
  p99: number;
}

export function summarize(latencies: number[], seconds: number): Latencies {
  const sorted = Float64Array.from(latencies).sort();
  const quantile = (share: number): number => sorted[Math.floor(sorted.length * share)] ?? Number.NaN;
  return { perSecond: sorted.length / seconds, p50: quantile(0.5), p99: quantile(0.99) };
}

/** The length of the whole answer that starts with these bytes. */
function lengthOf(start: Buffer, status: number): number {
  const head = start.toString("latin1", 0, start.indexOf("\r\n\r\n") + 4);
  const length = /content-length: (\d+)/i.exec(head)?.[1];
  if (length === undefined || !head.startsWith(`HTTP/1.1 ${status}`)) throw new Error(start.toString());
  return head.length + Number(length);
}

/** At a set rate, a latency counts from when the request was due, so a stall is charged to all that it held up. */
export async function runLoad(load: Load): Promise<Latencies> {
  const { port, connections, seconds, rate, requests = Number.POSITIVE_INFINITY, status, next } = load;
  const latencies: number[] = [];
  const idle: Socket[] = [];
  const dueAt = new Map<Socket, number>();
  let [startedAt, sent] = [0, 0];
  let end: (error?: Error) => void = () => {};

  function sendDue(): void {
    const now = performance.now();
    const isOver = (): boolean => now - startedAt >= seconds * 1000 || sent >= requests;
    while (idle.length > 0 && !isOver()) {
      const due = rate ? startedAt + (sent / rate) * 1000 : now;
      if (due > now) break;
      const socket = idle.pop() as Socket;
      dueAt.set(socket, due);
      socket.write(next());
      sent++;
    }
    if (isOver() && latencies.length === sent) end();
  }

  const sockets = Array.from({ length: connections }, () => {
    const buffer = Buffer.alloc(64 * 1024);
    let unread = 0;
    const callback = (length: number): boolean => {
      try {
        unread = (unread || lengthOf(buffer.subarray(0, length), status)) - length;
      } catch (error) {
        end(error as Error);
      }
      if (unread > 0) return true;
      latencies.push(performance.now() - (dueAt.get(socket) as number));
      idle.push(socket);
      sendDue();
      return true;
    };
    const socket: Socket = connect({ host: "127.0.0.1", port, noDelay: true, onread: { buffer, callback } });
    return socket.on("error", (error) => end(error));
  });
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  idle.push(...sockets);
  startedAt = performance.now();
  const timer = setInterval(sendDue, 1);
  try {
    await new Promise<void>((resolve, reject) => {
      end = (error) => (error ? reject(error) : resolve());
    });
  } finally {
    clearInterval(timer);
    for (const socket of sockets) socket.destroy();
  }
  return summarize(latencies, (performance.now() - startedAt) / 1000);
}

/** Calls one after another from each client, for as long as `goOn` says. */
export async function timeCalls(
  clients: number,
  goOn: () => boolean,
  call: () => Promise<unknown>,
): Promise<Latencies> {
  const latencies: number[] = [];
  const startedAt = performance.now();
  const client = async (): Promise<void> => {
    while (goOn()) {
      const sentAt = performance.now();
      await call();
      latencies.push(performance.now() - sentAt);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return summarize(latencies, (performance.now() - startedAt) / 1000);
}
