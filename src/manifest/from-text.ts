import * as yaml from "yaml";
import { type Entry, MAX_DEPTH, type Path, type Place } from "./entry.ts";
import { problemAt, Problems } from "./problems.ts";

/** Aliases can multiply a small file into billions of values. */
const MAX_VALUES = 200_000;

const QUOTE_IT = "If this is one value, put it in quotes.";

/** The parser's own messages quote the file, which may hold a password. */
const SYNTAX_ADVICE: Partial<Record<yaml.ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces, not tabs.",
  BAD_INDENT: "Check the indentation, and that every bracket is closed.",
  BAD_DQ_ESCAPE: "In double quotes, write a backslash twice; or use / in paths.",
  BAD_SCALAR_START: "Put a value that starts with this character in quotes.",
  BAD_ALIAS: "Put a value that starts with * or & in quotes.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation. Put a value that holds ": " in quotes.',
  MULTILINE_IMPLICIT_KEY: "A key needs a colon and a space after it.",
  MISSING_CHAR: "A closing quote, a comma, or a colon and a space is missing.",
  MULTIPLE_DOCS: "A second document starts here. Give each pipeline a file of its own.",
  TAG_RESOLVE_FAILED: "Put a value that starts with ! in quotes. Write a variable as ${NAME}.",
  RESOURCE_EXHAUSTION: "It is nested too deeply.",
};

function syntaxAdvice({ code }: yaml.YAMLError, line: string, isJson: boolean): string {
  if (isJson && code === "TAG_RESOLVE_FAILED") {
    return "Keys and text need double quotes, and JSON has no comments.";
  }
  if (!isJson && /[{[].*[^"']\$\{/.test(line.replace(/^[^{[]*\$\{[^}]*\}/, ""))) {
    return "Inside { } or [ ], put a value with a variable in quotes.";
  }
  return SYNTAX_ADVICE[code] ?? `Check the brackets, commas and indentation. ${QUOTE_IT}`;
}

/** What each alias stands for: the latest anchor of its name before it. */
function resolveAliases(document: yaml.Document): Map<yaml.Alias, yaml.Node | undefined> {
  const anchors = new Map<string, yaml.Node>();
  const targets = new Map<yaml.Alias, yaml.Node | undefined>();
  yaml.visit(document, {
    Node(_key, node) {
      if (yaml.isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

function scalarEntry(node: unknown, place: Place): Entry {
  const { value, source = "" }: Partial<yaml.Scalar> = yaml.isScalar(node) ? node : {};
  if (value === null || value === undefined) {
    return { kind: "scalar", place, value: null, text: source };
  }
  const isTyped = typeof value === "number" || typeof value === "boolean";
  return { kind: "scalar", place, value: isTyped ? value : source, text: source };
}

/** Parses YAML, or JSON if the file's name says so. */
export function entryFromText(text: string, file: string): Entry {
  const isJson = /\.json$/i.test(file);
  const source = text.replaceAll(/\r\n?/g, "\n");
  const lineCounter = new yaml.LineCounter();
  const document = yaml.parseDocument(source, {
    lineCounter,
    schema: isJson ? "json" : "core",
    prettyErrors: false,
    uniqueKeys: false,
  });

  function placeAt(offset: number, path: Path): Place {
    const { line, col } = lineCounter.linePos(offset);
    return { path, position: { file, line, column: col } };
  }
  const placeOf = (node: unknown, path: Path) =>
    placeAt(yaml.isNode(node) ? (node.range?.[0] ?? 0) : 0, path);

  // Only the first: the parser's later errors mostly follow from it.
  const error = document.errors[0] ?? document.warnings.find(({ code }) => code in SYNTAX_ADVICE);
  if (error) {
    const place = placeAt(error.pos[0], []);
    const line = source.split("\n")[(place.position?.line ?? 1) - 1] ?? "";
    const advice = syntaxAdvice(error, line, isJson);
    throw problemAt(place, `is not valid ${isJson ? "JSON" : "YAML"}. ${advice}`);
  }

  const aliases = resolveAliases(document);
  const problems = new Problems();
  let values = 0;

  function toEntry(node: unknown, place: Place, depth: number): Entry {
    if (++values > MAX_VALUES || depth > MAX_DEPTH) {
      const limits = `${MAX_VALUES} values or ${MAX_DEPTH} levels`;
      const advice = "Look for an alias that repeats or contains itself.";
      throw problemAt({ ...place, path: [] }, `expands to more than ${limits}. ${advice}`);
    }
    if (yaml.isAlias(node)) {
      const target = aliases.get(node);
      if (!target) problems.add(place, `starts with *, but no anchor has that name. ${QUOTE_IT}`);
      return toEntry(target, place, depth + 1);
    }
    if (yaml.isSeq(node)) {
      const items = node.items.map((item, index) =>
        toEntry(item, placeOf(item, [...place.path, index]), depth + 1),
      );
      return { kind: "list", place, items };
    }
    if (yaml.isMap(node)) return { kind: "map", place, members: membersOf(node, place, depth) };
    return scalarEntry(node, place);
  }

  function membersOf(map: yaml.YAMLMap, place: Place, depth: number): Map<string, Entry> {
    const own = new Map<string, Entry>();
    const merged: [string, Entry][] = [];
    for (const { key, value } of map.items) {
      if (!yaml.isScalar(key)) {
        problems.add(placeOf(key, place.path), `has a key that is not text. ${QUOTE_IT}`);
      } else if (key.source === "<<" && key.type === "PLAIN") {
        const keyPlace = placeOf(key, place.path);
        for (const node of yaml.isSeq(value) ? value.items : [value]) {
          const entry = toEntry(node, keyPlace, depth + 1);
          if (entry.kind === "map") merged.push(...entry.members);
          else problems.add(keyPlace, "can merge only maps with <<.");
        }
      } else {
        const name = key.source ?? "";
        const keyPlace = placeOf(key, [...place.path, name]);
        const firstLine = own.get(name)?.place.position?.line;
        if (firstLine) problems.add(keyPlace, `is already set on line ${firstLine}. Keep one.`);
        else own.set(name, toEntry(value, keyPlace, depth + 1));
      }
    }
    for (const [name, entry] of merged) if (!own.has(name)) own.set(name, entry);
    return own;
  }

  const root = toEntry(document.contents, placeOf(document.contents, []), 0);
  problems.throwIfAny();
  return root;
}
