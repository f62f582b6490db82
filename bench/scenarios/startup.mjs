import { BIN } from "../../scripts/lib/paths.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { reportResults } from "../lib/report.mjs";

const node = (name, args, expected) => ({
  name,
  prepare: () => ({ command: process.execPath, args }),
  check: (_folder, stdout) => (expected.test(stdout) ? [] : ["unexpected output"]),
});

export async function run({ repeats }) {
  const results = await measureInTurn(
    [node("rowprint --help", [BIN, "--help"], /Usage/u), node("node -e 0", ["-e", "0"], /^$/u)],
    { repeats },
  );
  reportResults("Start-up", results);

  const [helpMs, nodeMs] = results.map((result) => result.seconds * 1000);
  const limitMs = 2 * nodeMs + 100;
  return [
    {
      goal: "--help within twice node -e 0, plus 100 ms",
      measured: `${helpMs.toFixed(0)} ms of ${limitMs.toFixed(0)} ms`,
      met: helpMs <= limitMs,
    },
  ];
}
