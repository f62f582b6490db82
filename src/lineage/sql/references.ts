import { distinctDatasets } from "../../model/dataset.ts";
import type { Scope, Source } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { words } from "./functions.ts";
import { type Name, nameFrom, type Written } from "./names.ts";
import type { Identifier, Node } from "./parser.ts";
import {
  candidates,
  type Column,
  columnOfRest,
  type Item,
  type Rest,
  valuesOf,
} from "./relation.ts";
import { combine, constant, distinctValues, inputsOf, unknown, type Value } from "./value.ts";

/** The parts of `a`, `t.a` or `db.t.a.field`; nothing for any other expression. */
export function referenceOf(node: Node): Identifier[] | undefined {
  if ("column" in node) {
    const { table, name } = node.column;
    return table ? [table, name] : [name];
  }
  const head = "dot" in node ? referenceOf(node.dot.this) : undefined;
  return head && "dot" in node ? [...head, node.dot.field] : undefined;
}

function* outwards(scope: Scope): Generator<Scope> {
  for (let each: Scope | undefined = scope; each; each = each.outer) yield each;
}

/** The source that a qualifier names. A table's own name serves where no alias matches. */
export function findSource(scope: Scope, qualifier: string[]): Source | undefined {
  const endsWith = (path: string[], end: string[]) =>
    end.length > 0 && end.every((key, at) => key === path[path.length - end.length + at]);
  const tests = [
    ({ alias, path }: Source) => endsWith(alias === undefined ? path : [alias], qualifier),
    ({ path }: Source) => endsWith(path, qualifier) || endsWith(qualifier, path),
  ];
  for (const test of tests) {
    for (const { sources } of outwards(scope)) {
      const source = sources.find(test);
      if (source) return source;
    }
  }
  return undefined;
}

/** Several candidates are an answer only if they agree, as the two sides of a self-join do. */
function choose(name: Name, found: Column[], verb: string): Column | undefined {
  const [first] = found;
  if (found.length < 2 || !first) return first;
  const origins = found.map(({ values }) => JSON.stringify(inputsOf(values)));
  if (new Set(origins).size === 1) return first;
  const tables = distinctDatasets(inputsOf(found.flatMap(valuesOf))).map((each) => each.name);
  const where = tables.length > 1 ? tables.join(" or ") : "more than one source";
  const reason = `${name.spelling} ${verb} from ${where}. Qualify it with its table`;
  return { name, values: [unknown(reason)] };
}

function fromRests(name: Name, rests: Rest[]): Column | undefined {
  const found = rests.map((rest) => columnOfRest(rest, name));
  return choose(name, found, "may come");
}

function known(items: Item[], hidden: Column[], name: Name): Column | undefined {
  const { columns } = candidates(items, name);
  const found = columns.length > 0 ? columns : hidden.filter((each) => each.name.key === name.key);
  return choose(name, found, "could come");
}

/** A column of one relation, or of one side of a join. */
export function columnIn(items: Item[], name: Name, hidden: Column[] = []): Column | undefined {
  return known(items, hidden, name) ?? fromRests(name, candidates(items, name).rests);
}

export function missing(name: Name, where: string): Column {
  return { name, values: [unknown(`There is no column ${name.spelling} in ${where}`)] };
}

const NILADIC = words(`current_date current_time current_timestamp current_user current_role
  current_schema current_catalog session_user system_user localtime localtimestamp sysdate
  systimestamp default`);
const ORACLE_PSEUDOCOLUMNS = words("rownum rowid level user connect_by_isleaf connect_by_iscycle");

function isBuiltIn({ name, quoted }: Written, { context: { dialect } }: Scope): boolean {
  const word = name.toLowerCase();
  if (quoted) return false;
  if (dialect === "oracle" && ORACLE_PSEUDOCOLUMNS.has(word)) return true;
  return NILADIC.has(word) || word.startsWith("@") || (dialect === "postgres" && word === "user");
}

/** Of the tables with no schema, those that are seen to have this column; else all of them. */
function likeliest(scope: Scope, name: Name, rests: Rest[]): Rest[] {
  if (rests.length < 2) return rests;
  const named = (scope.qualified?.().get(name.key) ?? [])
    .flatMap((qualifier) => findSource(scope, qualifier) ?? [])
    .flatMap(({ relation }) => candidates(relation.items, name).rests);
  const seen = rests.filter(
    ({ holds, tables }) => holds?.has(name.key) || named.some((rest) => rest.tables === tables),
  );
  return seen.length > 0 ? seen : rests;
}

/** A column that is known to exist wins over a table that merely may have it. */
function unqualified(scope: Scope, name: Name): Column | undefined {
  const variable = scope.context.variables?.get(name.key);
  for (const each of outwards(scope)) {
    const { items, sources, aliases, aliasesWin } = each;
    const alias = aliases?.get(name.key);
    if (alias && aliasesWin === "always") return alias;
    const hidden = sources.flatMap(({ relation }) => relation.hidden ?? []);
    const { rests } = candidates(items, name);
    const column =
      known(items, hidden, name) ??
      (aliasesWin === "over_unknown" ? alias : undefined) ??
      (rests.length > 0 ? (variable ?? fromRests(name, likeliest(each, name, rests))) : alias);
    if (column) return column;
  }
  return variable;
}

export function wholeRow({ relation }: Source): Value[] {
  return [combine("calculation", relation.items.flatMap(valuesOf))];
}

/** Any part of a column, such as a struct's field, is computed from that column. */
function fieldOf(column: Column, fields: Name[]): Column {
  const name = fields.at(-1);
  return name ? { name, values: [combine("calculation", column.values)] } : column;
}

/** What a reference means. One that cannot be resolved has a value that says why. */
export function resolve(scope: Scope, reference: Written[]): Column {
  const { dialect, variables } = scope.context;
  const names = reference.map((part) => nameFrom(part, dialect));
  const [first, ...fields] = names;
  if (!first || !reference[0]) throw new Error("A reference has no parts");

  for (let length = names.length - 1; length > 0; length--) {
    const qualifier = names.slice(0, length);
    const keys = qualifier.map(({ key }) => key);
    const source = findSource(scope, keys);
    const [name, ...rest] = names.slice(length);
    if (!source || !name) continue;
    const { items, hidden } = source.relation;
    const column = columnIn(items, name, hidden);
    if (column) return fieldOf(column, rest);
    // An unnested struct has the name of its source.
    const struct = length === 1 ? known(items, [], first) : undefined;
    if (struct) return fieldOf(struct, fields);
    return missing(name, qualifier.map(({ spelling }) => spelling).join("."));
  }

  const variable = variables?.get(first.key);
  if (fields.length > 0) {
    const last = fields.at(-1) ?? first;
    if (/^(next|curr)val$/u.test(last.key)) return { name: last, values: [constant()] };
    const struct = hasTrait(dialect, "structs")
      ? unqualified(scope, first)
      : (known(scope.items, [], first) ?? variable);
    if (struct) return fieldOf(struct, fields);
    return { name: last, values: [unknown(`No table in the query is named ${first.spelling}`)] };
  }

  if (isBuiltIn(reference[0], scope)) return variable ?? { name: first, values: [constant()] };
  const place = /^[#$](\d+)$/u.exec(first.key)?.[1];
  if (place) return byPlace(scope.items, Number(place), first);
  const column = unqualified(scope, first);
  if (column) return column;
  const source = findSource(scope, [first.key]);
  return source ? { name: first, values: wholeRow(source) } : missing(first, "the query's tables");
}

/** The column at a place, counted from 1. */
export function byPlace(items: Item[], place: number, name: Name): Column {
  const before = items.slice(0, place);
  const item = before.find((each) => !("name" in each)) ?? items[place - 1];
  if (!item) return missing(name, "the query");
  return "name" in item ? item : { name, values: distinctValues(valuesOf(item)) };
}
