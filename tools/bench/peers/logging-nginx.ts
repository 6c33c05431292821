import { openGroup } from "../../stack/group.ts";
import { LOOPBACK, type Server } from "../../stack/server.ts";
import { checkHttpOk } from "../../stack/servers/http-check.ts";
import { nginxCommand } from "../../stack/servers/nginx-command.ts";

/** One process that gives every path the same 302, and writes a line about it. */
const loggingNginx: Server = {
  ports: ["nginx"],
  prepare: ({ home, ports }, token) =>
    nginxCommand(
      home,
      token,
      `access_log access.log combined; keepalive_requests 1000000000;
      server {
        listen ${LOOPBACK}:${ports.nginx};
        location = /healthz { return 200; }
        location / { return 302 https://a.example/; }
      }`,
    ),
  check: ({ ports }) => checkHttpOk(`http://${LOOPBACK}:${ports.nginx}/healthz`),
};

export async function withLoggingNginx(dir: string, task: (port: number) => Promise<void>): Promise<void> {
  const group = await openGroup(dir, { nginx: loggingNginx }, () => {});
  try {
    await group.start();
    await task(group.ports.nginx);
  } finally {
    await group.reset();
  }
}
