import { redact, secretsIn } from "../model/secrets.ts";
import { Channel } from "./terminal/channel.ts";
import { escapeJson, escapeLines } from "./terminal/escape.ts";

/** What one command works with: its options, its two outputs and its signal. */
export class Session {
  readonly out = new Channel(process.stdout);
  readonly err = new Channel(process.stderr);
  readonly signal: AbortSignal;
  readonly json: boolean;
  /** As typed, so it may be no command at all. */
  readonly command: string | undefined;
  project: string | undefined;
  readonly #secrets: string[];

  /** Looks at the raw arguments, because a command line that does not parse needs an answer too. */
  constructor(args: string[], signal: AbortSignal) {
    const options = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
    this.signal = signal;
    this.json = options.includes("--json");
    this.command = args.find((arg, at) => !arg.startsWith("-") && args[at - 1] !== "--project");
    // Within one argument, a space does not end a password.
    this.#secrets = args.flatMap((arg) => [arg, arg.replaceAll(" ", "%20")]).flatMap(secretsIn);
  }

  /** Keeps these out of every later message. */
  hide(secrets: readonly string[]): void {
    this.#secrets.push(...secrets);
  }

  redact(text: string): string {
    return redact(text, this.#secrets);
  }

  /** Lines go out as they are: escape users' text first. */
  print(...lines: string[]): Promise<void> {
    return this.out.write(lines.map((line) => `${line}\n`).join(""));
  }

  printJson(document: unknown): Promise<void> {
    return this.print(escapeJson(JSON.stringify(document, null, 2)));
  }

  note(message: string): void {
    this.#tell("", message);
  }

  warn(message: string): void {
    this.#tell(`${this.err.paint("yellow", "warning:")} `, message);
  }

  error(message: string, hint?: string | null): void {
    this.#tell(`${this.err.paint("red", "error:")} `, message);
    if (hint) this.#tell(`${this.err.paint("cyan", "hint:")} `, hint);
  }

  #tell(label: string, message: string): void {
    // Indented, so that a line break in users' text cannot pass for a message of ours.
    const text = escapeLines(this.redact(message)).replaceAll(/\n(?!\n)/g, "\n  ");
    void this.err.write(`${label}${text}\n`);
  }
}
