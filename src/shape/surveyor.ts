import type { Session } from "../engine/session.ts";
import type { Sql } from "../engine/sql.ts";
import type { Limits, TableSpec } from "../manifest/pipeline.ts";
import type { Field, Relation } from "./field.ts";
import { NO_VALUES } from "./inference.ts";
import { distinctKeys, isList, isObject } from "./json-field.ts";
import { checkColumnCount, checkDepth, checkTableCount } from "./limits.ts";
import { keysOf } from "./names.ts";
import {
  childRelation,
  elementsOf,
  holdsJson,
  jsonFieldNamed,
  objectIn,
  type Outline,
  scalarPart,
  withJsonColumns,
  withObject,
} from "./nesting.ts";
import { meansPath, type Path } from "./paths.ts";
import { profileFields } from "./profile.ts";
import type { FieldSurvey, Survey, TableSurvey } from "./survey.ts";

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

const isUntyped = (field: Field) => field.kind !== "typed";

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

  async survey(
    start: Relation,
    route: string[] = [],
  ): Promise<{ survey: Survey; outline: Outline }> {
    const path = route.flatMap(keysOf);
    checkColumnCount(start.fields.length, path, this.#limits);
    const outline: Outline = { nested: [], objects: [], children: [] };
    const { relation, parents, opened } = await this.#unfold(start, path, outline);
    const table = { route, fields: await this.#surveyFields(relation, opened, outline) };

    this.#tablesFound += parents.length;
    checkTableCount(this.#tablesFound, path, this.#limits);
    const descendants: TableSurvey[] = [];
    for (const name of parents) {
      const field = jsonFieldNamed(relation, name);
      const childPath = [...path, ...keysOf(name)];
      checkDepth(childPath, this.#limits);
      const elements = await this.#kept(elementsOf(relation.from, field.tagged, this.#objects));
      const keys = await distinctKeys(this.#db, elements, "element", this.#limits.columns);
      const child = await this.survey(childRelation(elements, field, keys), [...route, name]);
      const [[hasIndex, isBare] = []] = await this.#db.texts(
        `select count(list_index) > 0, bool_or(is_bare) from ${elements}`,
      );
      Object.assign(child.survey[0], {
        isList: hasIndex === "true",
        hasBareElements: isBare === "true",
      });
      await this.#db.run(`drop table ${elements}`);
      outline.children.push({ field: name, keys, outline: child.outline });
      descendants.push(...child.survey);
    }
    return { survey: [table, ...descendants], outline };
  }

  /** Rows that several queries will read are worked out once. */
  async #kept(from: Sql): Promise<Sql> {
    const table = `level_${this.#levelsKept++}`;
    await this.#db.run(`create temp table ${table} as from ${from}`);
    return table;
  }

  /** Fills in the outline's own level. `parents` are the fields that have child rows. */
  async #unfold(start: Relation, path: Path, outline: Outline) {
    const nestable = (fields: Field[]) =>
      fields
        .filter((field) => holdsJson(field) && this.#nestsAt([...path, ...keysOf(field.name)]))
        .map(({ name }) => name);
    let pending = nestable(start.fields);
    let relation = withJsonColumns(start, pending);
    const parents: string[] = [];
    const opened = new Set<string>();
    while (pending.length > 0) {
      relation = { ...relation, from: await this.#kept(relation.from) };
      const known = relation.fields.length;
      for (const { name, hasObjects, hasLists, hasElements } of await this.#shapesOf(
        relation,
        pending,
      )) {
        const wasTyped = start.fields.some(
          (field) => field.name === name && field.kind === "typed",
        );
        if (hasObjects || hasLists) opened.add(name);
        if (hasObjects || hasLists || wasTyped) outline.nested.push(name);
        if (hasElements || (hasObjects && this.#objects === "tables")) parents.push(name);
        if (hasObjects && this.#objects === "columns")
          relation = await this.#withMembers(relation, name, path, outline);
      }
      pending = nestable(relation.fields.slice(known));
    }
    return { relation, parents, opened };
  }

  async #withMembers(
    relation: Relation,
    name: string,
    path: Path,
    outline: Outline,
  ): Promise<Relation> {
    const field = jsonFieldNamed(relation, name);
    const objectPath = [...path, ...keysOf(name)];
    checkDepth(objectPath, this.#limits);
    const keys = await distinctKeys(this.#db, relation.from, objectIn(field), this.#limits.columns);
    checkColumnCount(relation.fields.length + keys.length, objectPath, this.#limits);
    outline.objects.push({ field: name, keys });
    return withObject(relation, field, keys);
  }

  async #shapesOf(relation: Relation, names: string[]) {
    const tests = names.flatMap((name) => {
      const { tagged } = jsonFieldNamed(relation, name);
      return [isObject(tagged), isList(tagged), `${isList(tagged)} and ${tagged} <> '[]'`];
    });
    const [row = []] = await this.#db.texts(
      `select ${tests.map((test) => `bool_or(${test})`).join(", ")} from ${relation.from}`,
    );
    return names.map((name, index) => {
      const [hasObjects, hasLists, hasElements] = row
        .slice(index * 3, index * 3 + 3)
        .map((value) => value === "true");
      return { name, hasObjects, hasLists, hasElements };
    });
  }

  async #surveyFields(
    { from, fields }: Relation,
    opened: Set<string>,
    { nested }: Outline,
  ): Promise<FieldSurvey[]> {
    const scalars = fields.map((field) =>
      field.kind === "json" && nested.includes(field.name) ? scalarPart(field) : field,
    );
    const profiles = await profileFields(this.#db, from, scalars.filter(isUntyped));
    return fields.map((field) => {
      const { name } = field;
      if (field.kind === "typed") {
        const { type, nativeType, ordering, storedAsText } = field;
        return { name, profile: NO_VALUES, typed: { type, nativeType, ordering, storedAsText } };
      }
      return {
        name,
        profile: profiles.get(name) ?? NO_VALUES,
        isNested: opened.has(name),
        isOptional: field.kind === "json",
        notation: field.notation,
      };
    });
  }
}
