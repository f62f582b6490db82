import * as yaml from "yaml";
import { type Entry, MAX_DEPTH, type Path, type Place } from "./entry.ts";
import { problemAt, Problems } from "./problems.ts";
import { parseText, QUOTE_IT } from "./syntax.ts";

/** Aliases can multiply a small file into billions of values. */
const MAX_VALUES = 200_000;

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

/** Reads a file's text, with its anchors and merge keys resolved. */
export function entryFromText(text: string, file: string): Entry {
  const { document, placeAt } = parseText(text, file);
  const placeOf = (node: unknown, path: Path) =>
    placeAt(yaml.isNode(node) ? (node.range?.[0] ?? 0) : 0, path);

  if (!document) return scalarEntry(null, placeAt(0, []));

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
