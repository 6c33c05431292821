import { expect, onTestFinished, test } from "vitest";
import { sum } from "../../core/collections.ts";
import { DAY_MS, MINUTE_MS } from "../../core/limits.ts";
import { publicAnd } from "../../core/webhooks/addresses.ts";
import { HttpSender } from "../../infra/webhooks/http-sender.ts";
import { RETRY_AFTER_MS } from "../../processors/webhooks/courier.ts";
import { openReceiver } from "../support/receiver.ts";

// Every connection here is to a server of the test's own, on loopback. Other addresses only go through the pure check.

const SECRET = `whsec_${"A".repeat(32)}`;
const REFUSED = expect.stringContaining("TALLYHOUSE_WEBHOOK_ALLOW");
const at = (...addresses) => addresses.map((address) => ({ address, family: 4 }));

function senderWith(allowed, resolve, attemptMs) {
  const sender = new HttpSender(publicAnd(allowed), resolve, attemptMs);
  onTestFinished(() => sender.close());
  return (url) => sender.send({ url, secret: SECRET, id: "msg_1", body: '{"é":1}' }, new AbortController().signal);
}

test("only public addresses pass, and those that the operator lists", () => {
  const inside =
    `127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 224.0.0.1
    255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ::ffff:10.0.0.1 ::ffff:7f00:1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: nonsense`.split(
      /\s+/,
    );
  expect(inside.filter(publicAnd([]))).toEqual([]);
  expect(inside.filter(publicAnd(["loopback", "10.1.0.0/16"]))).toEqual([
    "127.0.0.1",
    "127.9.9.9",
    "10.1.2.3",
    "::1",
    "::ffff:7f00:1",
  ]);
  expect(["93.184.215.14", "2606:2800::1", "::ffff:93.184.215.14"].every(publicAnd([]))).toBe(true);
});

test("by default no name and no spelling of an address reaches a server on loopback", async () => {
  const { port, requests } = await openReceiver();
  const send = senderWith([], async () => at("127.0.0.1"));
  for (const host of ["hooks.example", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
    expect(await send(`http://${host}:${port}/`)).toEqual(REFUSED);
  expect(requests).toEqual([]);
});

test("a name is judged at each connection, by the address that it then has", async () => {
  const receiver = await openReceiver((_, response) => response.setHeader("connection", "close") && 200);
  receiver.secret = SECRET;
  const answers = [at("127.0.0.2", "127.0.0.1"), at("127.0.0.2")];
  const send = senderWith(["127.0.0.1"], async () => answers.shift());
  const url = `http://hooks.example:${receiver.port}/`;
  expect([await send(url), await send(url)]).toEqual([null, REFUSED]);
  expect(receiver.verified()).toEqual([{ id: "msg_1", é: 1 }]);
});

test("a redirect is not followed, and a receiver or a look-up that hangs is given up on", async () => {
  const other = await openReceiver();
  const moved = await openReceiver((_, response) => response.setHeader("location", other.url) && 307);
  expect(await senderWith(["loopback"])(moved.url)).toBe("The answer was 307");
  expect(other.requests).toEqual([]);
  const send = senderWith(["loopback"], () => new Promise(() => {}), 100);
  for (const url of [(await openReceiver(() => {})).url, "http://hooks.example/"])
    expect(await send(url)).toBe("No answer within 0.1 s");
});

test("retries go on for a day, and five fit in two minutes though each attempt takes its ten seconds", () => {
  expect(sum(RETRY_AFTER_MS)).toBeGreaterThanOrEqual(DAY_MS);
  expect(sum(RETRY_AFTER_MS.slice(0, 5)) + 5 * 10_000).toBeLessThan(2 * MINUTE_MS);
});
