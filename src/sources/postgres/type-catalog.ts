import { RowprintError } from "../../model/errors.ts";
import type { Connection } from "./connection.ts";
import type { PgType } from "./types.ts";

interface TypeRow {
  oid: number;
  name: string;
  isBuiltIn: boolean;
  isString: boolean;
  /** What a domain is over, else 0. */
  base: number;
  baseModifier: number;
  /** An array's element, else 0. */
  element: number;
  delimiter: string;
  /** Every type that this one is directly made of. */
  parts: number[];
  labels: string[];
}

// A range's row names its multirange only from version 14, so that is read through JSON.
const TYPES_SQL = `
  select t.oid, t.typname as name, t.typnamespace = 'pg_catalog'::regnamespace as "isBuiltIn",
    t.typcategory in ('S', 'E') as "isString",
    t.typbasetype as base, t.typtypmod as "baseModifier", t.typdelim as delimiter,
    case when t.typinput = 'array_in'::regproc then t.typelem else 0 end as element,
    array_remove(
      array[t.typbasetype, t.typelem]
      || array(select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0 order by attnum)
      || array(select rngsubtype from pg_range r where t.oid in (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)),
      0::oid) as parts,
    array(select enumlabel::text from pg_enum where enumtypid = t.oid order by oid) as labels
  from pg_type t where t.oid = any($1) order by t.oid`;

/** Some of a database's types, with all that they are made of. */
export class TypeCatalog {
  readonly #types = new Map<number, TypeRow>();

  static async load(connection: Connection, oids: number[]): Promise<TypeCatalog> {
    const catalog = new TypeCatalog();
    for (let wanted = [...new Set(oids)]; wanted.length > 0;) {
      const rows = await connection.rows<TypeRow>(TYPES_SQL, [wanted]);
      for (const row of rows) catalog.#types.set(row.oid, row);
      wanted = rows.flatMap(({ parts }) => parts).filter((oid) => !catalog.#types.has(oid));
    }
    return catalog;
  }

  /** Looks through domains. `modifier` is the column's, or -1. */
  resolve(oid: number, modifier: number): PgType {
    const row = this.#row(oid);
    if (row.base) return this.resolve(row.base, modifier === -1 ? row.baseModifier : modifier);
    const within = this.#within(row);
    const madeOf = within.filter(({ isBuiltIn }) => isBuiltIn).map(({ name }) => name);
    return {
      builtIn: row.isBuiltIn ? row.name : undefined,
      modifier,
      isString: row.isString,
      labels: row.labels,
      delimiter: row.delimiter,
      element: row.element ? this.resolve(row.element, modifier) : undefined,
      // An anonymous record can hold anything.
      madeOf: madeOf.includes("record") ? [...madeOf, "timestamptz", "money"] : madeOf,
      definition: JSON.stringify(within.map((part) => [part.oid, part.parts, part.labels])),
    };
  }

  #within(row: TypeRow): TypeRow[] {
    return [row, ...row.parts.flatMap((oid) => this.#within(this.#row(oid)))];
  }

  #row(oid: number): TypeRow {
    const row = this.#types.get(oid);
    if (row) return row;
    throw new RowprintError("connection", `The PostgreSQL type ${oid} changed while it was read`, {
      hint: "Run the load again.",
    });
  }
}
