import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished } from "vitest";

/** A server on loopback that takes deliveries. `answer` gives a status, or nothing to hang. */
export async function openReceiver(answer = () => 204) {
  const receiver = { answer, requests: [], secret: undefined };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const status = await receiver.answer(request, response);
    receiver.requests.push({ headers: request.headers, body, status });
    if (status) response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const verified = () =>
    receiver.requests
      .filter(({ status }) => status < 300)
      .map(({ headers, body }) => ({
        id: headers["webhook-id"],
        ...new Webhook(receiver.secret).verify(body, headers),
      }));
  return Object.assign(receiver, {
    port,
    url: `http://127.0.0.1:${port}/hook`,
    /** What it has taken, with any repeats. It throws at a signature that is wrong. */
    verified,
    /** Each once, as a receiver should. */
    distinct: (type) =>
      [...new Map(verified().map((each) => [each.id, each])).values()].filter(
        (each) => each.type === (type ?? each.type),
      ),
  });
}

/** A receiver with a webhook of its own, made by an administrator's client. */
export async function subscribe(admin, events, { answer, ...more } = {}) {
  const receiver = await openReceiver(answer);
  const made = await admin.call("/v1/webhooks", { url: receiver.url, events, ...more });
  if (made.status !== 201) throw new Error(made.detail);
  return Object.assign(receiver, { secret: made.secret, id: made.id, path: `/v1/webhooks/${made.id}` });
}
