import type { Channel } from "./terminal/channel.ts";
import { escapeText } from "./terminal/escape.ts";

export interface Step {
  purpose: string;
  command: string;
}

/** No prompt sign and no wrapping, so that each command can be pasted. */
export function stepLines(steps: Step[], { paint }: Channel): string[] {
  return steps.flatMap(({ purpose, command }) => [
    "",
    `  ${paint("dim", `# ${purpose}`)}`,
    `  ${paint("cyan", escapeText(command))}`,
  ]);
}
