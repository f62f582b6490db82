import { stripVTControlCharacters } from "node:util";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { parseSince } from "../../src/cli/arguments.ts";
import { Channel } from "../../src/cli/terminal/channel.ts";
import { ProgressDisplay } from "../../src/cli/terminal/progress.ts";
import { Table } from "../../src/cli/terminal/table.ts";

function createScreen(traits) {
  const writes = [];
  function write(text, done) {
    writes.push(text);
    done();
  }
  return { writes, channel: new Channel({ on() {}, write, ...traits }) };
}

beforeEach(() => {
  vi.useFakeTimers();
  vi.stubEnv("TERM", "xterm").stubEnv("NO_COLOR", "");
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe("progress", () => {
  const reading = (table, rows) => ({
    loadId: table,
    table,
    phase: "reading",
    rows,
    fraction: rows / 100_000,
  });

  test("a log gets nothing at first, then rows, rate and time left", () => {
    const { channel, writes } = createScreen({ isTTY: false });
    const display = new ProgressDisplay(channel);
    display.update(reading("orders", 0));
    display.update(reading("quick", 0));
    display.finish("quick", "quick: committed");
    vi.advanceTimersByTime(1900);
    display.update(reading("orders", 25_000));
    expect(writes).toEqual([]);

    vi.advanceTimersByTime(100);
    display.finish("orders", "orders: committed");
    vi.advanceTimersByTime(60_000);
    expect(writes).toEqual([
      "orders: reading, 25,000 rows (25%), 12,500 rows/s, 6.0 s left\n",
      "orders: committed\n",
    ]);
  });

  test("a terminal gets a line a table, below any warning, erased at the end", async () => {
    const { channel, writes } = createScreen({ isTTY: true, columns: 80, rows: 24 });
    const display = new ProgressDisplay(channel);
    display.update(reading("orders", 0));
    display.update(reading("customers", 0));
    vi.advanceTimersByTime(1000);
    await channel.write("warning\n");
    expect(stripVTControlCharacters(writes.at(-1))).toMatch(
      /^\rwarning\n. orders {5}reading.*\n. customers {2}reading.*\n$/,
    );
    display.stop();
    expect(writes.at(-1)).toBe("\r\x1b[2A\x1b[J");
  });
});

test("a terminal has colour unless NO_COLOR is set", () => {
  const { channel } = createScreen({ isTTY: true });
  expect(channel.paint("red", "x")).toBe("\x1b[31mx\x1b[39m");
  vi.stubEnv("NO_COLOR", "1");
  expect(channel.paint("red", "x")).toBe("x");
});

test("rows too wide for the terminal are stacked, not cut", () => {
  const { channel } = createScreen({ isTTY: true, columns: 40 });
  const id = "f".repeat(64);
  const table = new Table([{ title: "n" }, { title: "id" }], channel, { stackWhenWide: true });
  const lines = table.lines([["1", id]]).map(stripVTControlCharacters);
  expect(lines).toEqual([expect.stringContaining("row 1"), "n   1", `id  ${id}`]);
});

test.each([
  ["2030-01-31", "2030-01-31T00:00:00.000000Z"],
  ["2030-01-31 08:05", "2030-01-31T08:05:00.000000Z"],
  ["2030-01-31T08:05:01.123456+05:30", "2030-01-31T02:35:01.123456Z"],
  ["2030-01-31 08:05:01-02", "2030-01-31T10:05:01.000000Z"],
  ["90m", "2030-06-01T10:30:00.000000Z"],
  ["2 days ago", "2030-05-30T12:00:00.000000Z"],
])("--since %s is %s", (text, timestamp) => {
  vi.setSystemTime("2030-06-01T12:00:00Z");
  expect(parseSince(text)).toBe(timestamp);
});
