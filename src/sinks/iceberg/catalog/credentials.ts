import { z } from "zod";
import { RowprintError } from "../../../model/errors.ts";
import { redact } from "../../../model/secrets.ts";
import type { Auth } from "./auth.ts";
import { describeReply, exchange, isPassing, isSuccess, type Request } from "./http.ts";

const Token = z.object({ access_token: z.string(), expires_in: z.number().optional() });

/** Proves to a REST catalog who is asking. */
export class Credentials {
  readonly #auth: Auth | undefined;
  readonly #tokenUrl: URL;
  #token: { text: string; renewAt: number } | undefined;
  /** The values last sent, since a server may quote them in an error. */
  #sent: string[] = [];

  constructor(auth: Auth | undefined, catalog: string) {
    this.#auth = auth;
    const own = auth?.type === "oauth2_client_credentials" ? auth.token_url : undefined;
    this.#tokenUrl = new URL(own ?? `${catalog}/v1/oauth/tokens`);
  }

  async headers(request: Request, signal: AbortSignal): Promise<Record<string, string>> {
    const auth = this.#auth;
    if (!auth) return request.headers;
    if (auth.type === "sigv4") {
      const { signRequest } = await import("../../../storage/aws-signature.ts");
      const headers = await signRequest(request, auth.service ?? "execute-api", auth.region);
      this.#sent = [headers["x-amz-security-token"] ?? ""];
      return headers;
    }
    const token = auth.type === "bearer" ? auth.token : await this.#accessToken(auth, signal);
    this.#sent = [token];
    return { ...request.headers, authorization: `Bearer ${token}` };
  }

  /** Forgets a token that the catalog refused. False if there is no other to be had. */
  renew(): boolean {
    this.#token = undefined;
    return this.#auth?.type === "oauth2_client_credentials";
  }

  hide(text: string): string {
    return redact(text, this.#sent);
  }

  async #accessToken(
    { client_id, client_secret, scope = "catalog" }: Extract<Auth, { client_id: string }>,
    signal: AbortSignal,
  ): Promise<string> {
    if (this.#token && Date.now() < this.#token.renewAt) return this.#token.text;
    const form = { grant_type: "client_credentials", client_id, client_secret, scope };
    const reply = await exchange(
      {
        method: "POST",
        url: this.#tokenUrl,
        headers: { "content-type": "application/x-www-form-urlencoded" },
        body: new URLSearchParams(form).toString(),
      },
      signal,
    );
    const token = isSuccess(reply) ? Token.safeParse(reply.json).data : undefined;
    if (!token) {
      throw new RowprintError(
        isPassing(reply) ? "connection" : "sink",
        `${this.#tokenUrl.origin}${this.#tokenUrl.pathname} gave no token for the Iceberg catalog: ${describeReply(reply)}`,
        { hint: "Check client_id, client_secret, scope and token_url in sink.auth." },
      );
    }
    const lifeMs = (token.expires_in ?? Infinity) * 1000;
    this.#token = { text: token.access_token, renewAt: Date.now() + 0.9 * lifeMs };
    return token.access_token;
  }
}
