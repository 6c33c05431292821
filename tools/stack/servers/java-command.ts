import type { Command } from "../server.ts";

export function javaCommand({ heapMb, token }: { heapMb: number; token: string }, args: string[]): Command {
  const options = [
    `-Xmx${heapMb}m`,
    // A server that is gone shows in the status. One that limps on without memory does not.
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    `-Dstack.token=${token}`,
  ];
  return { program: "java", args: [...options, ...args] };
}
