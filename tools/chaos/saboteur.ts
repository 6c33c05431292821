import { Socket } from "node:net";

/**
 * Loaded into a process under test, ahead of the product. It sends connections through the relays that `RELAYS` names, as
 * port to port, and moves the clock when the parent says so. It imports nothing of the project.
 */

const relays: Record<string, number> = JSON.parse(process.env.RELAYS ?? "{}");
const { connect } = Socket.prototype;

Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
  // `net.connect` hands its arguments over as one array.
  const given = Array.isArray(args[0]) ? args[0] : args;
  const port = relays[given[0]?.port];
  if (port !== undefined) given[0] = { ...given[0], port };
  return Reflect.apply(connect, this, args);
};

const trueNow = Date.now;
process.on("message", (aheadMs) => {
  // A helper is started with this too, and hears from its server.
  if (typeof aheadMs === "number") Date.now = () => trueNow() + aheadMs;
});
// It has a session of its own, and would outlive a parent that is killed.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
if (!process.argv[1]?.endsWith("helper-main.js")) process.channel?.unref();
