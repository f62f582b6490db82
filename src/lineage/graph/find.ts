import type { Dataset } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { distinctBy } from "../../model/lists.ts";
import { nearest } from "../../model/spelling.ts";
import type { Timestamp } from "../../model/time.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import { type Graph } from "./graph.ts";
import { endsWithParts, foldColumn, fullName, partsOf, tailOf } from "./names.ts";

const MOST_LISTED = 20;

/** Those that match an ending of `NAMESPACE/NAME` best: whole, then at a separator, then in any case, then anywhere. */
export function bestMatches<Named extends Dataset>(text: string, all: Named[]): Named[] {
  const tests = [
    (whole: string) => whole === text,
    (whole: string) => whole.endsWith(`.${text}`) || whole.endsWith(`/${text}`),
    (whole: string) => endsWithParts(whole, text),
    (whole: string) => whole.endsWith(text),
  ];
  for (const test of tests) {
    const matches = all.filter((each) => test(fullName(each)));
    if (matches.length > 0) return matches;
  }
  return [];
}

export function notOne(
  what: "dataset" | "job",
  text: string,
  matches: Dataset[],
  all: Dataset[],
  at: Timestamp | undefined,
): RowprintError {
  if (matches.length > 1) {
    const names = matches.map(fullName).toSorted();
    const more = names.length > MOST_LISTED ? [`and ${names.length - MOST_LISTED} more`] : [];
    return new RowprintError(
      "usage",
      [`${text} matches ${names.length} ${what}s:`, ...names.slice(0, MOST_LISTED), ...more].join(
        "\n",
      ),
      {
        hint: "Give a longer ending of the one that you mean.",
      },
    );
  }
  const ending = ({ name }: Dataset) => partsOf(name).slice(-partsOf(text).length).join(".");
  const meant = nearest(text, new Set(all.map(ending)));
  const whenEmpty = at
    ? "The graph was empty then. Give --as-of a later time."
    : "The graph is empty. Run a pipeline, or import lineage.";
  const usual = all.length > 0 ? `\`rowprint ${what}s\` lists them.` : whenEmpty;
  return new RowprintError("usage", `No ${what} matches ${text}${at ? ` as of ${at}` : ""}`, {
    hint: meant ? `Did you mean ${meant}?` : usual,
  });
}

/** The main id of the one dataset that this names. */
export async function findDataset(graph: Graph, text: string): Promise<string> {
  let names = await graph.names([tailOf(text)]);
  if (bestMatches(text, names).length === 0) names = await graph.names();
  const ids = new Set(bestMatches(text, names).map(({ node_id }) => graph.mainId(node_id)));
  const [only] = ids;
  if (only && ids.size === 1) return only;
  throw notOne("dataset", text, [...(await graph.datasets(ids)).values()], names, graph.at);
}

/** The column's own spelling. Any name passes where the dataset's columns are not known. */
export async function findColumnOf(graph: Graph, id: string, text: string): Promise<string> {
  const columns = (await graph.columns([id])).get(id) ?? [];
  const schema = columns.map(({ name }) => name);
  if (schema.includes(text)) return text;
  const inEdges = async (direction: "up" | "down") =>
    (await graph.links([id], direction, "columns")).flatMap(
      ({ edges }) =>
        edges?.[direction === "up" ? "to" : "from"].filter((name) => name !== null) ?? [],
    );
  const known = distinctBy(
    [...schema, ...(await inEdges("up")), ...(await inEdges("down"))],
    foldColumn,
  );
  const found = known.find((name) => foldColumn(name) === foldColumn(text));
  if (found) return found;
  const isWhole = columns.some(({ type }) => type);
  if (known.length === 0 || (!isWhole && known.includes(ANY_COLUMN))) return text;
  const meant = nearest(text, known);
  const { name = "" } = (await graph.datasets([id])).get(id) ?? {};
  throw new RowprintError("usage", `${name} has no column ${text}`, {
    hint: meant ? `Did you mean ${meant}?` : `Its columns are ${known.slice(0, 50).join(", ")}.`,
  });
}
