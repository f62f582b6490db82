import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Decimal128, Double, Long, MongoClient, ObjectId } from "mongodb";
import { BIN } from "../../scripts/lib/paths.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";
import { startMongo } from "../../scripts/servers/mongodb.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { formatCount, leadTarget, memoryTarget, reportResults } from "../lib/report.mjs";
import { dltMongo } from "../peers/dlt.mjs";

const CHECKSUM = join(import.meta.dirname, "../lib/checksum.py");
const PAGE = 10_000;
const COMPARED_AS = {
  _id: "text",
  number: "bigint",
  status: "text",
  placed_at: "timestamptz",
  total: "decimal(18,8)",
  weight: "double",
  paid: "boolean",
  note: "text",
};

function order(n) {
  return {
    _id: new ObjectId(n.toString(16).padStart(24, "0")),
    number: Long.fromBigInt(2n ** 53n + BigInt(n)),
    status: ["new", "paid", "sent", "returned"][n % 4],
    placed_at: new Date(1_900_000_000_000 + n * 7919),
    total: Decimal128.fromString(`${n % 977}.${10 + (n % 89)}`),
    weight: new Double((n % 4001) / 8),
    paid: n % 3 > 0,
    ...(n % 5 === 0 && { note: `Leave at door ${n % 300}` }),
    customer: { id: n % 50_000, city: `City ${n % 400}` },
    tags: ["web", `batch-${n % 20}`],
  };
}

function csvLine(document) {
  const cell = (value) => (value instanceof Date ? value.toISOString() : String(value ?? ""));
  return `${Object.keys(COMPARED_AS)
    .map((name) => cell(document[name]))
    .join(",")}\n`;
}

/** Fills the collection, and gives a function that lists how a loaded database differs from it. */
async function generate(client, count) {
  const csv = [];
  for (let from = 0; from < count; from += PAGE) {
    const page = Array.from({ length: Math.min(PAGE, count - from) }, (_, at) => order(from + at));
    await client.db().collection("orders").insertMany(page);
    csv.push(Buffer.from(page.map(csvLine).join("")));
  }
  // Or the server would write the new collection out during a timed run.
  await client.db("admin").command({ fsync: 1 });

  const reader = [await readersPython(), CHECKSUM, JSON.stringify(COMPARED_AS)];
  // Through cat, because Node's pipes are sockets, which /dev/stdin cannot open.
  const describe = (place, input) =>
    JSON.parse(execFileSync("sh", ["-c", 'cat | "$@"', "sh", ...reader, ...place], { input }));
  const expected = describe([], Buffer.concat(csv));
  return (folder, idColumns) => {
    const { rows, checksums, filled } = describe([join(folder, "out.duckdb"), "raw.orders"]);
    if (rows !== count) return [`${rows} rows of ${count}`];
    return [
      ...Object.keys(COMPARED_AS)
        .filter((name) => checksums[name] !== expected.checksums[name])
        .map((name) => `${name} differs`),
      ...["customer", "tags", ...idColumns]
        .filter((name) => filled[name] !== count)
        .map((name) => `${name} is not on every row`),
    ];
  };
}

function rowprint(url, check) {
  const manifest = {
    source: { type: "mongodb", url, table: "orders" },
    sink: { type: "duckdb", path: "out.duckdb", table: "raw.orders" },
  };
  return {
    name: "rowprint",
    async prepare(folder) {
      await writeFile(join(folder, "bench.json"), JSON.stringify(manifest));
      const env = { ROWPRINT_PROJECT: folder };
      return { command: process.execPath, args: [BIN, "run", "bench.json"], env };
    },
    check: (folder) => check(folder, ["__rowprint__load_id", "__rowprint__row_id"]),
  };
}

export async function run({ rows, repeats }) {
  const server = await startMongo();
  const url = `${server.url}/shop`;
  const client = new MongoClient(url);
  try {
    console.error(`Generating ${formatCount(rows)} orders`);
    const check = await generate(client, rows);
    const contenders = [rowprint(url, check)];
    for (const driver of ["pymongo", "pymongoarrow"])
      contenders.push(await dltMongo({ url, collection: "orders", check }, driver));
    const [ours, ...peers] = await measureInTurn(contenders, { repeats });
    reportResults(`MongoDB to DuckDB, ${formatCount(rows)} documents`, [ours, ...peers]);
    return [...peers.map((peer) => leadTarget(ours, peer, 2)), memoryTarget(ours, rows)];
  } finally {
    await client.close();
    await server.stop();
  }
}
