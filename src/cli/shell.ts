import { realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";

/** One word for a POSIX shell. */
function quoteWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", `'\\''`)}'` : `"${word}"`;
}

/** `npm run` moves to the package's root, while the user's shell stays where it was. */
function shellIsHere(): boolean {
  return (process.env.INIT_CWD ?? process.cwd()) === process.cwd();
}

/** The path in a form that works from the user's shell. */
export function pathForShell(path: string): string {
  const near = relative(process.cwd(), path) || ".";
  return shellIsHere() && !/^(\.\.|-)/.test(near) && !isAbsolute(near) ? near : resolve(path);
}

/** A command line that starts this very copy of rowprint when pasted into the user's shell. */
export function commandLine(...args: string[]): string {
  return [...launcher(), ...args].map(quoteWord).join(" ");
}

function launcher(): string[] {
  const script = realPath(process.argv[1] ?? "") ?? "";
  const firstBinIn = (folders: string[]) =>
    folders.map((folder) => realPath(join(folder, "rowprint"))).find(Boolean);

  // npm and npx put these folders on the PATH of their own children only.
  const shellPath = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => !folder.endsWith(join("node_modules", ".bin")));
  if (firstBinIn(shellPath) === script) return ["rowprint"];

  const localBins = ancestors(process.cwd()).map((folder) => join(folder, "node_modules", ".bin"));
  if (shellIsHere() && firstBinIn(localBins) === script) return ["npx", "rowprint"];
  return ["node", pathForShell(script)];
}

function ancestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];
}

function realPath(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}
