import { type Rows, selectRows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import type { Role } from "../model/technical.ts";
import type { Column } from "../model/types.ts";
import { asSelectList, changeColumns } from "./change-fields.ts";
import type { Relation } from "./field.ts";
import { keysOf } from "./names.ts";
import { childRelation, elementsOf, jsonFieldNamed, type Outline, unfold } from "./nesting.ts";
import { RECORD, type Recipe } from "./recipe.ts";
import {
  isWanted,
  numberedRelation,
  type OpenBatch,
  rootTable,
  sharedStamps,
} from "./root-table.ts";
import { childRowId } from "./row-id.ts";
import { IS_IRREGULAR, type Shaper, VERDICT_COLUMNS } from "./shaper.ts";
import { routeKey } from "./survey.ts";
import type { TableLayout } from "./table-layout.ts";

/** A batch's shaped rows. Beside its staged columns, each table has `#record` and a `Shaper`'s. */
export interface RecordTree {
  root: Rows;
  /** By index in the layout's children; absent where the batch has no rows for it. */
  children: Map<number, Rows>;
}

/** Working columns: each one's name, and its value. */
type Working = [column: Column, value: Sql][];

const text = (name: string, value: Sql = quoteName(name)): Working[number] => [
  { name, type: "text" },
  value,
];
const NUMBER: Working[number] = [RECORD, quoteName(RECORD.name)];
const INHERITED = [NUMBER, text("#meta")];

/** Hands the JSON that leads to each child table on to it. */
function nestedValues(relation: Relation, { children }: Outline): Working {
  return children.map(({ field }, index) =>
    text(`#nested${index}`, jsonFieldNamed(relation, field).tagged),
  );
}

/** Shapes a batch level by level. Records that the filter leaves out are in no table. */
export async function shapeTree(
  db: Session,
  batch: OpenBatch,
  recipe: Recipe,
  shaper: Shaper,
  newPath: () => string,
): Promise<RecordTree> {
  const { layout, normalization } = recipe;
  const objects = normalization.kind === "nested" ? normalization.objects : "tables";
  const hasHashIds = !layout.technical.some(({ role }) => role === "key_id");
  const children = new Map<number, Rows>();
  const write = (query: Sql, { staged }: TableLayout, working: Working) =>
    writeRows(
      db,
      query,
      [...staged, ...working.map(([column]) => column), ...VERDICT_COLUMNS],
      newPath(),
    );

  const nameOf = (...roles: Role[]) =>
    quoteName(layout.technical.find(({ role }) => roles.includes(role))?.name ?? "");
  const withIds = (rows: Rows) =>
    `(select *, ${nameOf("row_id", "key_id")} as "#id", ${nameOf("root_row_id")} as "#root_id" from ${selectRows(rows)})`;

  async function shapeChildren(
    parent: Rows,
    relation: Relation,
    outline: Outline,
    route: string[],
  ): Promise<void> {
    for (const [place, child] of outline.children.entries()) {
      const childRoute = [...route, child.field];
      const index = layout.children.findIndex(
        (each) => routeKey(each.route) === routeKey(childRoute),
      );
      const childLayout = layout.children[index];
      if (!childLayout) continue;
      const elements = elementsOf(withIds(parent), `"#nested${place}"`, objects, [
        ...INHERITED.map(([, column]) => column),
        `"#id"`,
        `"#root_id"`,
      ]);
      const identified = `(select *, ${childRowId(`"#id"`, keysOf(child.field), "list_index", hasHashIds)} as own_id from ${elements})`;
      const unfolded = unfold(
        childRelation(identified, jsonFieldNamed(relation, child.field), child.keys),
        child.outline,
      );
      const ids = {
        row_id: "own_id",
        key_id: "own_id",
        parent_row_id: `"#id"`,
        root_row_id: `"#root_id"`,
      };
      const working =
        child.outline.children.length > 0
          ? [...INHERITED, ...nestedValues(unfolded, child.outline)]
          : [NUMBER];
      const query = shaper.query({
        ...childLayout,
        relation: unfolded,
        fields: unfolded.columns,
        key: [],
        unloaded: [],
        stamps: {
          ...sharedStamps(recipe, batch.readAt),
          ...ids,
          list_index: "list_index",
          meta: `"#meta"`,
        },
        extras: asSelectList(working),
      });
      const rows = await write(query, childLayout, working);
      children.set(index, rows);
      await shapeChildren(rows, unfolded, child.outline, childRoute);
    }
  }

  const { table, unfolded, meta, key } = rootTable(numberedRelation(batch), batch, recipe);
  const hasMeta = layout.technical.some(({ role }) => role === "meta");
  const forChildren = [
    text("#meta", hasMeta ? meta : "null"),
    ...nestedValues(unfolded, batch.outline),
  ];
  const working = [
    NUMBER,
    text("#key", key),
    ...(batch.outline.children.length > 0 ? forChildren : []),
  ];
  const query = shaper.query({ ...table, extras: [...table.extras, ...asSelectList(working)] });
  // A fault may be why the filter cannot say, and then the record must not vanish.
  const wanted = `select *, ${isWanted(recipe)} as "#is_wanted" from (${query}) where coalesce("#is_wanted", ${IS_IRREGULAR})`;
  const root = await write(recipe.repeats ? `${wanted} order by "#record"` : wanted, layout, [
    ...working,
    ...(recipe.isLog ? changeColumns(batch.relation) : []),
    [{ name: "#is_wanted", type: "boolean" }, ""],
  ]);
  await shapeChildren(root, unfolded, batch.outline, []);
  return { root, children };
}
