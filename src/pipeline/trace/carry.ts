import { quoteName } from "../../engine/sql.ts";
import { walk } from "../../lineage/sql/ast.ts";
import { holdsAggregate } from "../../lineage/sql/functions.ts";
import type { Parser } from "../../lineage/sql/parser.ts";
import type { TableName } from "../../model/dataset.ts";
import { mentions } from "../../shape/sql-names.ts";
import { byPosition, positional, type Queries } from "../../sinks/queries.ts";
import type { Sink } from "../../sinks/sink.ts";
import {
  clausesOf,
  type Cte,
  type Enclose,
  type FromItem,
  fromItems,
  isDistinct,
  isQuery,
  partsOf,
  type Piece,
  piecesOf,
  readsWindow,
  scalarSubqueries,
  setOperationOf,
  textOf,
  within,
} from "../models/clauses.ts";
import { starOf, starWithout } from "../models/stars.ts";
import { namePart, partKey, tableNamed } from "../models/table-references.ts";

/** The message ends the sentence "It cannot be traced by row, because …". */
export class Untraceable extends Error {}

export interface Carrying {
  sink: Sink;
  queries: Queries;
  parser: Parser;
  /** SQL for the token of a table's row, which is NULL where an outer join found none. */
  tokenOf(table: TableName, alias: string): string | undefined;
  /** A longer list of tokens is cut. */
  maxLength: number;
}

interface Scope {
  /** Each defines a twin of its CTE that carries tokens, and gives its name, which is also that column's. */
  ctes: Map<string, () => Promise<string>>;
  enclose: Enclose;
}

/** What a FROM clause gives to its SELECT. `column` is one that was added, and that a star must leave out. */
interface Carrier {
  tokens: string;
  alias?: Piece;
  column?: string;
}

const NO_TOKENS = "cast(null as text)";

/** Rewrites a query so that it gives one more column, which lists the tokens of the rows that made each row. */
class Rewriter {
  readonly #given: Carrying;
  #names = 0;
  /** A table is here once for each time that its rows are carried. */
  readonly tables: TableName[] = [];
  hasWindow = false;

  constructor(given: Carrying) {
    this.#given = given;
  }

  newName(): string {
    return quoteName(`#rows${++this.#names}`);
  }

  async query(pieces: Piece[], outer: Scope, name: string): Promise<string> {
    const { ctes, isRecursive, body, tail } = partsOf(pieces);
    const keyword = isRecursive ? "with recursive" : "with";
    const twins = new Map<Cte, string>();
    let scope = outer;
    for (const [index, cte] of ctes.entries()) {
      const before = scope;
      let twin: { name: string; tables: TableName[] } | undefined;
      const define = async () => {
        if (isRecursive && mentions(textOf(cte.query), namePart(cte.name).name))
          throw new Untraceable("its query is recursive");
        const [own, count] = [this.newName(), this.tables.length];
        twins.set(
          cte,
          `${own}${textOf(cte.columns)} as (${await this.query(cte.query, before, own)})`,
        );
        return { name: own, tables: this.tables.splice(count) };
      };
      const use = async () => {
        twin ??= await define();
        this.tables.push(...twin.tables);
        return twin.name;
      };
      const definitions = ctes.slice(0, index + 1).map(({ whole }) => textOf(whole));
      scope = {
        ctes: new Map(before.ctes).set(this.#key(cte.name), use),
        enclose: within(outer.enclose, definitions, isRecursive),
      };
    }
    const carried = await this.#body(body, tail, scope, name);
    const definitions = ctes.flatMap((cte) => [textOf(cte.whole), twins.get(cte) ?? []].flat());
    return ctes.length > 0 ? `${keyword} ${definitions.join(", ")} ${carried}` : carried;
  }

  #key(name: Piece): string {
    return partKey(namePart(name), this.#given.sink);
  }

  #gathered(tokens: string): string {
    return `left(string_agg(distinct ${tokens}, ',' order by ${tokens}), ${this.#given.maxLength})`;
  }

  async #body(body: Piece[], tail: Piece[], scope: Scope, name: string): Promise<string> {
    const operation = setOperationOf(body);
    const side = async (pieces: Piece[]) => `(${await this.#body(pieces, [], scope, name)})`;
    if (operation) {
      const { left, words, right } = operation;
      const [operator, keepsRepeats] = [words[0], words.includes("all")];
      if (keepsRepeats && operator !== "union")
        throw new Untraceable(
          `${operator?.toUpperCase()} ALL does not say which of equal rows it keeps`,
        );
      const stacked = async () => {
        if (!words.includes("name")) return `${await side(left)} union all ${await side(right)}`;
        // Columns that only the right side has would come after the tokens.
        return `select * exclude (${name}), ${name} from (${await side(left)} union all by name ${await side(right)})`;
      };
      const all = await (operator === "except" ? side(left) : stacked());
      return keepsRepeats
        ? `${all} ${textOf(tail)}`
        : this.#merged([...body, ...tail], all, scope, name);
    }
    const [first] = body;
    if (first?.inner) return `(${await this.query(first.inner, scope, name)}) ${textOf(tail)}`;
    if (first?.word === "values")
      return `select *, ${NO_TOKENS} as ${name} from (${textOf([...body, ...tail])}) as "#values"`;
    if (body.some(({ word }) => word === "pivot" || word === "unpivot"))
      throw new Untraceable("its query pivots");
    const clauses = clausesOf(body);
    if (!isDistinct(clauses.quantifier))
      return `${await this.#select(clauses, scope, name)} ${textOf(tail)}`;
    const all = await this.#select({ ...clauses, quantifier: [] }, scope, name);
    return this.#merged([...body, ...tail], all, scope, name);
  }

  /** The original's rows, which are distinct, each with the tokens of all its equals among `all`. */
  async #merged(original: Piece[], all: string, scope: Scope, name: string): Promise<string> {
    const columns = await this.#given.queries.describe(scope.enclose(textOf(original)));
    const list = columns.map((column, index) => `c${index} as ${quoteName(column.name)}`);
    return `select ${list.join(", ")}, ${this.#gathered("tokens")} as ${name} from (
      select *, ${NO_TOKENS} as tokens, 1 as kept from ${positional(textOf(original), columns.length)}
      union all select *, 0 from ${positional(all, columns.length + 1)}) as "#both"
      group by ${byPosition(columns.length).join(", ")} having max(kept) = 1`;
  }

  async #select(
    { quantifier, items, from, rest }: ReturnType<typeof clausesOf>,
    scope: Scope,
    name: string,
  ) {
    const carriers: Carrier[] = [];
    const sources = from.length > 0 ? `from ${await this.#from(from, scope, carriers)}` : "";
    const groups =
      rest.some(({ word }) => word === "group" || word === "having") || this.#aggregates(items);
    const tokens = carriers.map((carrier) =>
      groups ? this.#gathered(carrier.tokens) : carrier.tokens,
    );
    const list: string[] = [];
    for (const item of items) {
      list.push(await this.#withoutAdded(item, from, carriers, scope));
      this.hasWindow ||= readsWindow(item);
      for (const { query, isList } of scalarSubqueries(item)) {
        const own = this.newName();
        // Only a list is gathered: DuckDB fails on an aggregate above a correlated count.
        tokens.push(
          `(select ${isList ? this.#gathered(own) : own} from (${await this.query(query, scope, own)}) as ${own})`,
        );
      }
    }
    list.push(`nullif(concat_ws(',', ${[...tokens, NO_TOKENS].join(", ")}), '') as ${name}`);
    return `select ${textOf(quantifier)} ${list.join(", ")} ${sources} ${textOf(rest)}`;
  }

  #aggregates(items: Piece[][]): boolean {
    const { parser, sink } = this.#given;
    const parsed = parser.parse(
      `select ${items.map((item) => textOf(item)).join(",")}`,
      sink.dialect,
    );
    const [query] = parsed.ok ? walk(parsed.statements) : [];
    return (
      query !== undefined && "select" in query && query.select.expressions.some(holdsAggregate)
    );
  }

  /** An item of a select list. If it is a star, it takes the columns that it took before. */
  async #withoutAdded(
    item: Piece[],
    from: Piece[],
    carriers: Carrier[],
    scope: Scope,
  ): Promise<string> {
    const star = starOf(item);
    const owner = star?.owner;
    const added = carriers.flatMap(({ alias, column }) =>
      column && (!owner || (alias && this.#key(alias) === this.#key(owner))) ? column : [],
    );
    if (!star || added.length === 0) return textOf(item);
    const { queries, sink } = this.#given;
    const alone = scope.enclose(`select ${textOf(item)} from ${textOf(from)}`);
    const others = async () => (await queries.describe(alone)).map((column) => column.name);
    return starWithout(star, added, others, sink);
  }

  async #from(from: Piece[], scope: Scope, carriers: Carrier[]): Promise<string> {
    const { items, end } = fromItems(from);
    let text = "";
    for (const item of items) {
      const onlyFilters = ["semi", "anti"].includes(item.before.at(-2)?.word ?? "");
      text += `${textOf(item.before)} ${onlyFilters ? textOf(item.source) : await this.#source(item, scope, carriers)}`;
    }
    return text + textOf(end);
  }

  async #source({ source, alias }: FromItem, scope: Scope, carriers: Carrier[]): Promise<string> {
    const [first, last] = [source[0], source.at(-1)];
    const derived = (sql: string, column: string, name: Piece | undefined) => {
      carriers.push({ tokens: `${name?.text ?? column}.${column}`, alias: name, column });
      return alias ? sql : `${sql} as ${name?.text ?? column}`;
    };
    if (first?.inner) {
      const { inner } = first;
      if (!isQuery(first.inner)) return `(${await this.#from(inner, scope, carriers)})`;
      const column = this.newName();
      return derived(`(${await this.query(inner, scope, column)})`, column, alias);
    }
    if (!last?.isName) return textOf(source);
    const twin = source.length === 1 ? await scope.ctes.get(this.#key(last))?.() : undefined;
    if (twin) return derived(twin, twin, alias ?? last);
    const table = tableNamed(source.filter(({ isName }) => isName).map(namePart), this.#given.sink);
    const tokens = this.#given.tokenOf(table, (alias ?? last).text);
    if (!tokens) throw new Untraceable(`${last.text} is not known as one of its tables`);
    carriers.push({ tokens });
    this.tables.push(table);
    return textOf(source);
  }
}

/** The query with a last column that lists, between commas, the tokens of each row's input rows. */
export async function carryingTokens(original: string, given: Carrying) {
  const rewriter = new Rewriter(given);
  const sql = await rewriter.query(
    piecesOf(original),
    { ctes: new Map(), enclose: (part) => part },
    rewriter.newName(),
  );
  return { sql, tables: rewriter.tables, hasWindow: rewriter.hasWindow };
}
