/** The floor: what it costs to get the rows out of the server and throw them away. */
export function psqlCopy({ psql, url, table, rows }) {
  return {
    name: "psql COPY to /dev/null",
    prepare: () => ({ command: psql, args: ["-X", "-c", `\\copy ${table} to '/dev/null'`, url] }),
    check: (_folder, stdout) => (stdout.trim() === `COPY ${rows}` ? [] : [stdout.trim()]),
  };
}
