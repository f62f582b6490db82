import { styleText } from "node:util";
import { hasCode } from "../../model/errors.ts";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
export type Paint = (style: Style, text: string) => string;

/** Standard output or standard error. A write never throws; see `closed` and `failure`. */
export class Channel {
  readonly isTerminal: boolean;
  /** Whether anything has been written. */
  used = false;
  /** Nothing more can be written, as when `head` has read enough. */
  closed = false;
  /** Why, unless it is only that the reader left. */
  failure: Error | undefined;
  readonly #stream: NodeJS.WriteStream;
  #footer: string[] = [];

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.isTerminal = stream.isTTY && process.env.TERM !== "dumb";
    stream.on("error", (error: Error) => this.#close(error));
  }

  /** In characters; there is no limit outside a terminal. */
  get width(): number {
    return this.isTerminal ? this.#stream.columns || 80 : Infinity;
  }

  get height(): number {
    return this.isTerminal ? this.#stream.rows || 24 : Infinity;
  }

  readonly paint: Paint = (style, text) =>
    this.isTerminal && !process.env.NO_COLOR
      ? styleText(style, text, { validateStream: false })
      : text;

  /** Resolves once the system has taken the text, so a slow reader slows the writer. */
  write(text: string): Promise<void> {
    return this.#send(text, this.#footer);
  }

  /** Replaces the lines that stay below everything written. For terminals only. */
  setFooter(lines: string[]): void {
    if (lines.length > 0 || this.#footer.length > 0) void this.#send("", lines);
  }

  #send(text: string, footer: string[]): Promise<void> {
    if (this.closed) return Promise.resolve();
    const erase = this.#footer.length > 0 ? `\r\x1b[${this.#footer.length}A\x1b[J` : "";
    // Wrapping is off while the footer is drawn, so that each of its lines takes one row.
    const draw = footer.length > 0 ? `\x1b[?7l${footer.join("\n")}\n\x1b[?7h` : "";
    this.#footer = footer;
    this.used ||= text !== "";
    return new Promise((resolve) => {
      this.#stream.write(erase + text + draw, (error) => {
        if (error) this.#close(error);
        resolve();
      });
    });
  }

  #close(error: Error): void {
    if (!this.closed && !hasCode(error, "EPIPE", "ECONNRESET")) this.failure = error;
    this.closed = true;
  }
}
