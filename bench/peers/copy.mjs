/** The floor: what it costs to get the rows out of the server and throw them away. */
export function psqlCopy({ psql, url, table, rows }) {
  return {
    name: "psql COPY to /dev/null",
    prepare: () => ({ command: psql, args: ["-X", "-c", `\\copy ${table} to '/dev/null'`, url] }),
    check: (_folder, stdout) => (stdout.trim() === `COPY ${rows}` ? [] : [stdout.trim()]),
  };
}

/** The floor between two databases: one COPY piped into another, with no index to fill. */
export async function psqlPipe({ psql, url, table, query }) {
  const [{ columns }] = await query(
    `select string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' order by attnum) as columns
     from pg_attribute where attrelid = $1::regclass and attnum > 0`,
    [table],
  );
  const pipe = '"$1" -X -c "$2" "$3" | "$1" -X -1 -v ON_ERROR_STOP=1 -c "$4" -c "$5" "$6"';
  return {
    name: "psql COPY pipe",
    command(sink) {
      const create = `create schema raw; create table ${sink.table} (${columns})`;
      const reading = [`copy ${table} to stdout`, url];
      const writing = [create, `copy ${sink.table} from stdin`, sink.url];
      return { command: "sh", args: ["-c", pipe, "sh", psql, ...reading, ...writing] };
    },
  };
}
