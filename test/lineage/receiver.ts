import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * An HTTP server on loopback. `answer(request)` gives a status, `{status, headers, body}`, or a
 * promise of either; a test may replace it. `accepted` holds the bodies that got a 2xx.
 */
export async function startReceiver(answer = (_request) => 201) {
  const receiver = { answer, url: "", host: "", requests: [], accepted: [] };
  async function respond(incoming, response) {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: JSON.parse((await text(incoming)) || "null") };
    receiver.requests.push(request);
    const given = await Promise.resolve(receiver.answer(request));
    const reply = typeof given === "number" ? { status: given } : given;
    if (reply.status < 300) receiver.accepted.push(request.body);
    response.writeHead(reply.status, reply.headers).end(reply.body);
  }
  const server = createServer((incoming, response) => void respond(incoming, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  receiver.host = `127.0.0.1:${server.address().port}`;
  receiver.url = `http://${receiver.host}`;
  // Keeps the port, which another test's server could otherwise take.
  const reset = (socket) => socket.resetAndDestroy();
  return Object.assign(receiver, {
    goDown() {
      server.closeAllConnections();
      server.on("connection", reset);
    },
    comeUp: () => server.off("connection", reset),
  });
}

export const hang = () => new Promise(() => {});

/** Stored events of loads, as a backend gets them. */
export const withoutEarlyOutputs = (events) =>
  events.map((event) => (event.eventType === "START" ? { ...event, outputs: [] } : event));
