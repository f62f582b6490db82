import { bodyOf, childrenOf, isQuery, nodesIn, operationOf, unwrap } from "./ast.ts";
import { innerScope, type Scope, spend } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { classOf, isMask, keywordArgument, words } from "./functions.ts";
import { nameFrom } from "./names.ts";
import type { Body, Identifier, Node } from "./parser.ts";
import { isColumnsCall, pickedBy } from "./picked-columns.ts";
import { findSource, referenceOf, resolve, wholeRow } from "./references.ts";
import { candidates, type Column, unplaced, valuesOf } from "./relation.ts";
import { expandStar } from "./star.ts";
import { asLookup, combine, constant, masked, unknown, type Value, withRole } from "./value.ts";

/** What each reference in an expression was found to mean. It may be filled in beforehand. */
export type Meanings = Map<Node, Column>;

/** Functions whose argument, if it is also the name of a source, is that source's whole row. */
const ROW_FUNCTIONS = words("row_to_json to_json to_jsonb to_json_string json_agg jsonb_agg");

const XML_METHODS = words("value query exist nodes");

class Evaluation {
  readonly #scope: Scope;
  readonly #meanings: Meanings;

  constructor(scope: Scope, meanings: Meanings) {
    this.#scope = scope;
    this.#meanings = meanings;
  }

  /** Several values only for a plain reference or subquery, which passes on a union's branches. */
  values(wrapped: Node): Value[] {
    const node = unwrap(wrapped);
    const reference = referenceOf(node);
    const meaning = this.#meanings.get(node) ?? (reference && resolve(this.#scope, reference));
    if (meaning) this.#meanings.set(node, meaning);
    const values = meaning?.values ?? this.#compute(node);
    spend(
      this.#scope.context,
      values.reduce((sum, { inputs }) => sum + inputs.length, 1),
    );
    return values;
  }

  #all(part: unknown): Value[] {
    return nodesIn(part).flatMap((node) => this.values(node));
  }

  #as(role: "conditional" | "window", part: unknown): Value[] {
    return this.#all(part).map((value) => withRole(value, role));
  }

  #compute(node: Node): Value[] {
    if (isQuery(node)) return this.#subquery(node).map(asLookup);
    if ("alias" in node) return this.values(node.alias.this);
    if ("ordered" in node) return this.values(node.ordered.this);
    if ("star" in node) return expandStar(this.#scope, node.star).flatMap(valuesOf);
    if ("parameter" in node && node.parameter.index && this.#scope.context.dialect === "snowflake")
      return resolve(this.#scope, [{ name: `$${node.parameter.index}`, quoted: false }]).values;
    if (isColumnsCall(node)) return this.#picked(node);
    if ("lambda" in node) return this.#bound(node.lambda.parameters, node.lambda.body);
    if ("raw" in node || "command" in node) return [unknown("The parser skipped a part of it")];
    if ("next_value_for" in node || "data_type" in node) return [constant()];
    const value = combine(classOf(node), this.#operands(node));
    return [isMask(node) ? masked(value) : value];
  }

  #picked(call: Node): Value[] {
    const items = pickedBy(this.#scope, call, (star) => expandStar(this.#scope, star));
    return items?.flatMap(valuesOf) ?? unplaced(this.#scope.items);
  }

  #subquery(node: Node): Value[] {
    const { items, trail } = this.#scope.context.query(node, this.#scope);
    this.#scope.trail.earlier.push(trail);
    return items.flatMap(valuesOf);
  }

  /** The list that a parameter runs over is an operand beside this body, so it is counted there. */
  #bound(parameters: Identifier[], body: unknown): Value[] {
    const items = parameters.map((parameter) => ({
      name: nameFrom(parameter, this.#scope.context.dialect),
      values: [constant()],
    }));
    const sources = items.map(({ name }) => ({
      alias: name.key,
      path: [],
      relation: { items: items.filter((item) => item.name === name), trail: this.#scope.trail },
    }));
    const scope = { ...innerScope(this.#scope), items, sources };
    return new Evaluation(scope, this.#meanings).#all(body);
  }

  #operands(node: Node): Value[] {
    if ("case" in node) {
      const { operand, whens, else_ } = node.case;
      return this.#choice(
        [operand, whens.map(([when]) => when)],
        [whens.map(([, then]) => then), else_],
      );
    }
    if ("if_func" in node) {
      const { condition, true_value, false_value } = node.if_func;
      return this.#choice(condition, [true_value, false_value]);
    }
    if ("window_function" in node) {
      const { this: call, over, keep } = node.window_function;
      return [...this.values(call), ...this.#as("window", [this.#windowKeys(over), keep])];
    }
    if ("filter" in node) return this.#choice(node.filter.expression, node.filter.this);
    if ("exists" in node) {
      this.#subquery(node.exists.this);
      return [];
    }
    if ("comprehension" in node) {
      const { this: body, expression, position, iterator, condition } = node.comprehension;
      const parameters = nodesIn([expression, position]).flatMap((each) => referenceOf(each) ?? []);
      return [...this.#all(iterator), ...this.#bound(parameters, [body, condition])];
    }
    if ("method_call" in node && this.#isPackage(node.method_call.this, operationOf(node))) {
      return this.#all(node.method_call.args);
    }
    return this.#arguments(node);
  }

  #choice(conditions: unknown, results: unknown): Value[] {
    return [...this.#as("conditional", conditions), ...this.#all(results)];
  }

  #arguments(node: Node): Value[] {
    const name = operationOf(node);
    const keyword = keywordArgument(node, this.#scope.context.dialect);
    const children = childrenOf(node).filter((child) => child !== keyword);
    const body = bodyOf(node);
    const filter = body instanceof Object && "filter" in body ? body.filter : undefined;
    return children.flatMap((child, at) => {
      if (name.startsWith("count") && "star" in child) return [];
      if (child === filter || isCondition(name, at, children.length)) {
        return this.#as("conditional", child);
      }
      const row = ROW_FUNCTIONS.has(name) ? this.#row(child) : undefined;
      return row ?? this.values(child);
    });
  }

  #row(node: Node): Value[] | undefined {
    if (!("column" in node) || node.column.table) return undefined;
    const name = nameFrom(node.column.name, this.#scope.context.dialect);
    if (candidates(this.#scope.items, name).columns.length > 0) return undefined;
    const source = findSource(this.#scope, [name.key]);
    return source && wholeRow(source);
  }

  /** Whether `a` in `a.f()` is a schema or package, not a column whose method is called. */
  #isPackage(receiver: Node, method: string): boolean {
    const reference = referenceOf(receiver);
    if (!reference?.[0]) return false;
    const { dialect } = this.#scope.context;
    const name = nameFrom(reference[0], dialect);
    if (reference.length > 1 && findSource(this.#scope, [name.key])) return false;
    const { columns, rests } = candidates(this.#scope.items, name);
    const isMethod =
      dialect === "duckdb" || (hasTrait(dialect, "transact") && XML_METHODS.has(method));
    return columns.length === 0 && !(isMethod && rests.length > 0);
  }

  #windowKeys(over: Body<"over">): unknown[] {
    const windows = new Set([over]);
    // A set is iterated as it grows, and a window that names itself is added only once.
    for (const { window_name } of windows) {
      const key = window_name && nameFrom(window_name, this.#scope.context.dialect).key;
      const named = key ? this.#scope.windows?.get(key) : undefined;
      if (named) windows.add(named);
    }
    return [...windows];
  }
}

function isCondition(operation: string, at: number, count: number): boolean {
  if (["if", "iff", "iif", "nvl2"].includes(operation)) return at === 0;
  return operation === "decode" && count > 2 && (at === 0 || (at % 2 === 1 && at < count - 1));
}

export function evaluate(scope: Scope, node: Node, meanings: Meanings = new Map()): Value[] {
  return new Evaluation(scope, meanings).values(node);
}
