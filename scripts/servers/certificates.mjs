import { isIP } from "node:net";
import { join } from "node:path";
import { capture } from "../lib/commands.mjs";

/** Writes a new certificate authority, and a server certificate that it signed for these hosts. */
export async function createCertificates(folder, hosts, account) {
  const [caFile, caKey, certFile, keyFile] = ["ca.crt", "ca.key", "server.crt", "server.key"].map(
    (name) => join(folder, name),
  );
  const request = "req -x509 -nodes -days 2 -newkey rsa:2048".split(" ");
  const issue = (subject, ...args) =>
    capture("openssl", [...request, "-subj", subject, ...args.flat()], { ...account, cwd: folder });
  const names = hosts.map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`).join(",");

  await issue("/CN=rowprint test authority", ["-out", caFile, "-keyout", caKey]);
  await issue(
    "/CN=rowprint test server",
    ["-out", certFile, "-keyout", keyFile],
    ["-CA", caFile, "-CAkey", caKey],
    ["-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=CA:FALSE"],
  );
  return { caFile, certFile, keyFile };
}
