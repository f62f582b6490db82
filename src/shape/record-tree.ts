import type { Session } from "../engine/session.ts";
import type { Sql } from "../engine/sql.ts";
import type { Relation } from "./field.ts";
import { keysOf } from "./names.ts";
import { childRelation, elementsOf, jsonFieldNamed, type Outline, unfold } from "./nesting.ts";
import type { Recipe } from "./recipe.ts";
import {
  isWanted,
  numberedRelation,
  type OpenBatch,
  rootTable,
  sharedStamps,
} from "./root-table.ts";
import { childRowId } from "./row-id.ts";
import { IS_IRREGULAR, type Shaper } from "./shaper.ts";
import { routeKey } from "./survey.ts";

/** The temporary tables that hold a batch's shaped rows, each with `#record`. */
export interface RecordTree {
  root: Sql;
  /** By index in the layout's children; absent where the batch has no rows for it. */
  children: Map<number, Sql>;
}

const INHERITED = [`"#record"`, `"#root_id"`, `"#meta"`];

/** Hands the JSON that leads to each child table on to it. */
function nestedValues(relation: Relation, { children }: Outline): Sql[] {
  return children.map(
    ({ field }, index) => `${jsonFieldNamed(relation, field).tagged} as "#nested${index}"`,
  );
}

/** Shapes a batch level by level. Records that the filter leaves out are in no table. */
export async function shapeTree(
  db: Session,
  batch: OpenBatch,
  recipe: Recipe,
  shaper: Shaper,
): Promise<RecordTree> {
  const { layout, normalization } = recipe;
  const objects = normalization.kind === "nested" ? normalization.objects : "tables";
  const hasHashIds = !layout.technical.some(({ role }) => role === "key_id");
  const children = new Map<number, Sql>();

  async function shapeChildren(
    parent: Sql,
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
      const elements = elementsOf(parent, `"#nested${place}"`, objects, [...INHERITED, `"#id"`]);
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
        extras:
          child.outline.children.length > 0
            ? [...INHERITED, `own_id as "#id"`, ...nestedValues(unfolded, child.outline)]
            : [`"#record"`],
      });
      const table = `child_${index}`;
      await db.run(`create temp table ${table} as ${query}`);
      children.set(index, table);
      await shapeChildren(table, unfolded, child.outline, childRoute);
    }
  }

  const { table, unfolded, meta, key } = rootTable(numberedRelation(batch), batch, recipe);
  const hasMeta = layout.technical.some(({ role }) => role === "meta");
  const forChildren = [
    `own_id as "#id"`,
    `own_id as "#root_id"`,
    `${hasMeta ? meta : "null"} as "#meta"`,
  ];
  const extras = [
    ...table.extras,
    `"#record"`,
    `${key} as "#key"`,
    ...(batch.outline.children.length > 0
      ? [...forChildren, ...nestedValues(unfolded, batch.outline)]
      : []),
  ];
  // A fault may be why the filter cannot say, and then the record must not vanish.
  await db.run(
    `create temp table root as from (${shaper.query({ ...table, extras })})
     where coalesce(${isWanted(recipe)}, ${IS_IRREGULAR}) ${recipe.repeats ? `order by "#record"` : ""}`,
  );
  await shapeChildren("root", unfolded, batch.outline, []);
  return { root: "root", children };
}
