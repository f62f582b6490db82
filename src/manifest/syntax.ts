import * as yaml from "yaml";
import { MAX_DEPTH, type Path, type Place } from "./entry.ts";
import { problemAt } from "./problems.ts";

export const QUOTE_IT = "If this is one value, put it in quotes.";

/** The parser's own messages quote the file, which may hold a password. */
const ADVICE: Partial<Record<yaml.ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces, not tabs.",
  BAD_INDENT: "Check the indentation, and that every bracket is closed.",
  BAD_DQ_ESCAPE: "In double quotes, write a backslash twice; or use / in paths.",
  BAD_SCALAR_START: "Put a value that starts with this character in quotes.",
  BAD_ALIAS: "Put a value that starts with * or & in quotes.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation. Put a value that holds ": " in quotes.',
  MULTILINE_IMPLICIT_KEY: "A key needs a colon and a space after it.",
  MISSING_CHAR: "A closing quote, a comma, or a colon and a space is missing.",
  TAG_RESOLVE_FAILED: "Put a value that starts with ! in quotes. Write a variable as ${NAME}.",
};

function adviceFor({ code }: yaml.YAMLError, line: string, isJson: boolean): string {
  if (/[\u00a0\u202f]/.test(line)) return "Replace the non-breaking space with a plain one.";
  if (line.startsWith("```")) return "Remove the Markdown fence around it.";
  if (isJson && /^\s*(\/[/*]|#)/.test(line)) return "JSON has no comments; a YAML manifest may.";
  if (isJson && code === "TAG_RESOLVE_FAILED") return "Keys and text need double quotes.";
  const beforeVariable = line.split(/(?<!["'])\$\{/, 2);
  if (!isJson && beforeVariable.length > 1 && /[{[]/.test(beforeVariable[0] ?? "")) {
    return "Inside { } or [ ], put a value with a variable in quotes.";
  }
  return ADVICE[code] ?? `Check the brackets, commas and indentation. ${QUOTE_IT}`;
}

function isEmpty({ contents }: yaml.Document.Parsed): boolean {
  return !contents || (yaml.isScalar(contents) && contents.source === "");
}

export interface Parsed {
  document: yaml.Document.Parsed | undefined;
  placeAt: (offset: number, path: Path) => Place;
}

/** Parses YAML, or JSON if the file's name says so. */
export function parseText(text: string, file: string): Parsed {
  const isJson = /\.json$/i.test(file);
  const source = text.replaceAll(/\r\n?/g, "\n");
  const lines = new yaml.LineCounter();
  lines.addNewLine(0);

  function placeAt(offset: number, path: Path): Place {
    const { line, col } = lines.linePos(offset);
    return { path, position: { file, line, column: col } };
  }

  // Fed piece by piece, to stop deep nesting before the composer recurses into it.
  function* tokens() {
    const parser = new yaml.Parser(lines.addNewLine);
    for (const lexeme of new yaml.Lexer().lex(source)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > MAX_DEPTH) {
        throw problemAt(placeAt(parser.offset, []), "is nested too deeply.");
      }
    }
    yield* parser.end();
  }

  const composer = new yaml.Composer({ schema: isJson ? "json" : "core", uniqueKeys: false });
  const documents = [...composer.compose(tokens(), true, source.length)];
  const [document, second] = documents.filter((it) => !isEmpty(it));
  // Only the first: the parser's later errors mostly follow from it.
  const [error] = (document ? documents : []).flatMap(({ errors, warnings }) => [
    ...errors,
    ...warnings.filter(({ code }) => code in ADVICE),
  ]);
  if (error) {
    const place = placeAt(error.pos[0], []);
    const line = source.split("\n")[(place.position?.line ?? 1) - 1] ?? "";
    const advice = adviceFor(error, line, isJson);
    throw problemAt(place, `is not valid ${isJson ? "JSON" : "YAML"}. ${advice}`);
  }
  if (second) {
    const complaint = "has a second document. Give each pipeline a file of its own.";
    throw problemAt(placeAt(second.range[0], []), complaint);
  }
  return { document, placeAt };
}
