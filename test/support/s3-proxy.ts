import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";

/**
 * Puts a faulty network between this test and SeaweedFS. Each request goes to `handle`, with
 * `forward()`, which gives the server's reply. It returns a reply, `"drop"` to cut the connection,
 * or nothing to let the request through. A reply with `cutAt` ends after that many bytes.
 */
export async function faultyNetwork(s3, handle) {
  const seen = [];
  async function relay(incoming, outgoing) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming).catch(() => Buffer.alloc(0));
    const forward = async () => {
      const [reply] = await once(
        request(s3.endpoint + url, { method, headers }).end(body),
        "response",
      );
      return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
    };
    const call = { method, url: decodeURIComponent(url), headers, forward };
    seen.push(call);
    const reply = (await handle(call)) ?? (await forward());
    if (reply === "drop") return void outgoing.destroy();
    outgoing.writeHead(reply.status, reply.headers);
    if (reply.cutAt === undefined) return void outgoing.end(reply.body);
    outgoing.write(reply.body.subarray(0, reply.cutAt), () => outgoing.socket?.end());
  }
  const server = createServer((incoming, outgoing) => void relay(incoming, outgoing));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const env = { AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` };
  vi.stubEnv("AWS_ENDPOINT_URL", env.AWS_ENDPOINT_URL);
  return { env, seen };
}

export const s3Failure = (status, code) => ({
  status,
  headers: { "content-type": "application/xml" },
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});
