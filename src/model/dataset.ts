/** A dataset as OpenLineage names it. Never holds credentials. */
export interface Dataset {
  namespace: string;
  name: string;
}

/** `schema` is empty where there is none. */
export interface TableName {
  schema: string;
  name: string;
}

export function formatTable({ schema, name }: TableName): string {
  return schema ? `${schema}.${name}` : name;
}
