import { type Label, labelsFor } from "../lineage/formats/labels.ts";
import type { Direction } from "../lineage/graph/graph.ts";
import type { Dependent, Impact, Source } from "../lineage/graph/impact.ts";
import type { Channel } from "./terminal/channel.ts";
import { escapeText } from "./terminal/escape.ts";
import { countOf } from "./terminal/format.ts";
import { tableLines, titled } from "./terminal/table.ts";

const inWords = (effect: string | null) => effect?.replaceAll("_", " ") ?? "";

function nameOf(reached: Dependent | Source, label: Label): string {
  return `${reached.type === "job" ? "job " : ""}${label(reached)}${reached.certain ? "" : " (possibly)"}`;
}

function downstreamLines(dependents: Dependent[], label: Label, out: Channel): string[] {
  const rows = dependents.map((each) => [
    nameOf(each, label),
    each.owner ?? "",
    {
      text: inWords(each.breaks.removal),
      style: each.breaks.removal === "fails" ? ("red" as const) : ("yellow" as const),
    },
    inWords(each.breaks.type_change),
    inWords(each.breaks.bad_values),
    each.direct ? "direct" : `via ${each.path.slice(1, -1).map(label).join(" → ")}`,
  ]);
  return tableLines(
    titled("dependent", "owner", "if removed", "if retyped", "if wrong", "path"),
    rows,
    out,
  );
}

function upstreamLines(
  { immediate, origins }: Impact["upstream"],
  label: Label,
  out: Channel,
): string[] {
  const isOrigin = new Set(origins);
  const row = (role: string) => (each: Source) => [
    nameOf(each, label),
    role,
    each.gives,
    each.owner ?? "",
    each.path.map(label).join(" → "),
  ];
  return tableLines(
    titled("source", "is", "gives", "owner", "path"),
    [
      ...immediate.filter((each) => !isOrigin.has(each)).map(row("immediate")),
      ...origins.map((each) => row(each.depth === 1 ? "immediate, origin" : "origin")(each)),
    ],
    out,
  );
}

export function impactLines(
  { subject, downstream, upstream }: Impact,
  directions: Direction[],
  root: string,
  out: Channel,
): string[] {
  const label = labelsFor([subject, ...downstream, ...upstream.all], root);
  const name = escapeText(label(subject));
  const direct = downstream.filter((each) => each.direct).length;
  const parts = {
    down:
      downstream.length > 0
        ? [
            out.paint(
              "bold",
              `${name} has ${countOf(downstream.length, "dependent")}, ${direct} direct`,
            ),
            ...downstreamLines(downstream, label, out),
          ]
        : [`Nothing depends on ${name}.`],
    up:
      upstream.all.length > 0
        ? [
            out.paint("bold", `${name} comes from ${countOf(upstream.origins.length, "origin")}`),
            ...upstreamLines(upstream, label, out),
          ]
        : [`Nothing is known to feed ${name}.`],
  };
  return directions
    .toReversed()
    .flatMap((direction, index) => [...(index > 0 ? [""] : []), ...parts[direction]]);
}
