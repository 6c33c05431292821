import "../../../app/fast-ticks.ts";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** The most that Node can do on this machine: a 302 that looks nothing up and counts nothing. */
const server = createServer((_request, response) => {
  response.writeHead(302, ["location", "https://a.example/", "content-length", "0"]).end();
}).listen(0, "127.0.0.1", () => {
  console.log(JSON.stringify({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }));
});
