import { readFile } from "node:fs/promises";
import type { Server } from "../stack/server.ts";
import { checkHttpOk } from "../stack/servers/http-check.ts";
import { nginxCommand } from "../stack/servers/nginx-command.ts";

const SHIPPED = new URL("../../infra/nginx.conf", import.meta.url);

/** nginx with the configuration that is shipped, and only its ports changed. It answers once an edge does. */
export const nginx: Server = {
  ports: ["nginx"],

  async prepare({ home, ports }, token) {
    const ours: Record<string, number> = { 8080: ports.nginx, 8081: ports.edge, 8082: ports.edge2 };
    const site = (await readFile(SHIPPED, "utf8")).replace(/(?<=127\.0\.0\.1:)\d+/g, (port) => String(ours[port]));
    return nginxCommand(home, token, `access_log off;\n${site}`);
  },

  check: ({ ports }) => checkHttpOk(`http://127.0.0.1:${ports.nginx}/healthz`),
};
