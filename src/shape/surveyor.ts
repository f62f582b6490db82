import type { Session } from "../engine/session.ts";
import type { Limits, TableSpec } from "../manifest/pipeline.ts";
import type { Relation } from "./field.ts";
import { NO_VALUES } from "./inference.ts";
import { checkColumnCount, checkDepth, checkTableCount } from "./limits.ts";
import { keysOf, memberName } from "./names.ts";
import { type Outline, withJsonColumns } from "./nesting.ts";
import { meansPath, type Path } from "./paths.ts";
import { profileValues } from "./profile.ts";
import type { FieldSurvey, Survey, TableSurvey } from "./survey.ts";
import {
  alikeGroups,
  childMembers,
  objectMembers,
  scalarsOf,
  shapesOf,
  stack,
  type Values,
} from "./values.ts";

/** Whether the objects and lists at a path leave their column. */
export function nestsAt(
  { source, sink, columns }: TableSpec,
  primaryKey: string[],
  path: Path,
): boolean {
  const { normalization } = sink;
  if (normalization.kind !== "nested" || path.length > (normalization.maxDepth ?? Infinity))
    return false;
  const whole = [
    ...columns.filter(({ type }) => type).map(({ name }) => name),
    ...(sink.uniqueKey ?? primaryKey),
    ...source.exclude,
  ];
  const isListed = source.columns?.some((name) => meansPath(name, path.slice(0, 1))) ?? true;
  return isListed && !whole.some((name) => meansPath(name, path));
}

/** One table of a batch, as far as it has been surveyed. */
interface Found {
  table: TableSurvey;
  outline: Outline;
  descendants: TableSurvey[];
}

function nothingFound(route: string[]): Found {
  return {
    table: { route, fields: [] },
    outline: { nested: [], objects: [], children: [] },
    descendants: [],
  };
}

/** A table's own fields, or the members of the object in its field `owner`. */
interface Level {
  values: Values;
  keys: string[];
  shapes: Awaited<ReturnType<typeof shapesOf>>;
  owner?: string;
}

/** The first pass over a batch. It goes level by level, since DuckDB's `json_tree` is slow. */
export class Surveyor {
  readonly #db: Session;
  readonly #limits: Limits;
  readonly #objects: "tables" | "columns";
  readonly #nestsAt: (path: Path) => boolean;
  #tablesFound = 0;
  #levelsKept = 0;

  constructor(db: Session, spec: TableSpec, primaryKey: string[]) {
    const { normalization } = spec.sink;
    this.#db = db;
    this.#limits = spec.source.limits;
    this.#objects = normalization.kind === "nested" ? normalization.objects : "tables";
    this.#nestsAt = (path) => nestsAt(spec, primaryKey, path);
  }

  async survey(start: Relation): Promise<{ survey: Survey; outline: Outline }> {
    checkColumnCount(start.fields.length, [], this.#limits);
    const found = nothingFound([]);
    const jsonColumns = start.fields
      .filter(
        (field) => field.kind === "typed" && field.type === "json" && this.#nestsAt([field.name]),
      )
      .map(({ name }) => name);
    const { from, fields } = withJsonColumns(start, jsonColumns);
    for (const group of alikeGroups(fields.filter((field) => field.kind !== "typed"))) {
      const values = stack(from, group);
      const keys = group.map(({ name }) => name);
      const mayNest = values.field.kind === "json" && keys.some((key) => this.#nestsAt([key]));
      await this.#surveyLevel(
        { ...(mayNest ? await this.#open(values, []) : { values, shapes: [] }), keys },
        found,
      );
    }

    const surveyed = new Map(found.table.fields.map((field) => [field.name, field]));
    const own = fields.flatMap((field): FieldSurvey | [] => {
      if (field.kind !== "typed") return surveyed.get(field.name) ?? [];
      const { name, type, nativeType, ordering, storedAsText } = field;
      return { name, profile: NO_VALUES, typed: { type, nativeType, ordering, storedAsText } };
    });
    return {
      survey: [
        { route: [], fields: [...new Set([...own, ...surveyed.values()])] },
        ...found.descendants,
      ],
      outline: {
        ...found.outline,
        nested: [...new Set([...found.outline.nested, ...jsonColumns])],
      },
    };
  }

  /** Keeps JSON values that several queries will read, and finds their keys. */
  async #open({ from, field }: Values, path: Path): Promise<Level> {
    const values = { field, from: `level_${this.#levelsKept++}` };
    await this.#db.run(`create temp table ${values.from} as from ${from}`);
    const shapes = await shapesOf(this.#db, values, this.#limits.columns);
    checkColumnCount(shapes.length, path, this.#limits);
    return { values, shapes, keys: shapes.map(({ key }) => key) };
  }

  async #surveyLevel({ values, keys, shapes, owner }: Level, found: Found): Promise<void> {
    const { table, outline } = found;
    const nameOf = (key: string) => (owner === undefined ? key : memberName(owner, key));
    const pathOf = (...names: string[]) => [...table.route, ...names].flatMap(keysOf);
    const path = owner === undefined ? pathOf() : pathOf(owner);
    const opened = shapes.filter(
      ({ key, hasObjects, hasLists }) =>
        (hasObjects || hasLists) && this.#nestsAt(pathOf(nameOf(key))),
    );
    const openedKeys = opened.map(({ key }) => key);
    const profiles = await profileValues(this.#db, scalarsOf(values, openedKeys));
    table.fields.push(
      ...keys.map((key) => ({
        name: nameOf(key),
        profile: profiles.get(key) ?? NO_VALUES,
        isNested: openedKeys.includes(key),
        isOptional: values.field.kind === "json",
        notation: values.field.notation,
      })),
    );
    outline.nested.push(...openedKeys.map(nameOf));
    checkColumnCount(table.fields.length, path, this.#limits);

    const parents = opened.filter(
      ({ hasElements, hasObjects }) => hasElements || (hasObjects && this.#objects === "tables"),
    );
    this.#tablesFound += parents.length;
    checkTableCount(this.#tablesFound, path, this.#limits);
    for (const shape of opened) {
      const field = nameOf(shape.key);
      checkDepth(pathOf(field), this.#limits);
      if (shape.hasObjects && this.#objects === "columns") {
        const members = await this.#open(objectMembers(values, shape.key), pathOf(field));
        outline.objects.push({ field, keys: members.keys });
        await this.#surveyLevel({ ...members, owner: field }, found);
      }
      if (!parents.includes(shape)) continue;
      const level = await this.#open(childMembers(values, shape.key, this.#objects), pathOf(field));
      const child = nothingFound([...table.route, field]);
      await this.#surveyLevel(level, child);
      outline.children.push({ field, keys: level.keys, outline: child.outline });
      const hasBareElements = level.shapes.some(({ isBare }) => isBare);
      found.descendants.push(
        { ...child.table, isList: shape.hasElements, hasBareElements },
        ...child.descendants,
      );
    }
  }
}
