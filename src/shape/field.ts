import type { Sql } from "../engine/sql.ts";
import type { ColumnType } from "../model/types.ts";

interface FieldBase {
  /** The source's name for it. */
  name: string;
  /** The value as the source spelt it; NULL exactly where the value is NULL. */
  text: Sql;
}

/** A field whose type the source knows. `value` is NULL where the text does not decode. */
export interface TypedField extends FieldBase {
  kind: "typed";
  type: ColumnType;
  nativeType: string;
  value: Sql;
}

/** A cell of a delimited file. */
export interface TextField extends FieldBase {
  kind: "text";
}

/** A value in a JSON record. `text` is a string's content, or any other value's JSON. */
export interface JsonField extends FieldBase {
  kind: "json";
  json: Sql;
  isString: Sql;
  isNested: Sql;
}

/** One column of a batch, as SQL over the batch's relation. */
export type Field = TypedField | TextField | JsonField;

/** Where a row lies in its source. */
export interface Place {
  file: Sql;
  line: Sql;
  record: Sql;
}

/** A batch, ready to be selected from. */
export interface Relation {
  from: Sql;
  fields: Field[];
  /** Absent for a table's rows, which have no order. */
  place?: Place;
  /** Conditions under which a whole record cannot be loaded. */
  faults: { when: Sql; reason: string }[];
}
