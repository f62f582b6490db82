export interface Branch {
  /** Already escaped. */
  lines: string[];
  children: () => Branch[];
}

/** The lines below a root. Without recursion, since a chain may be thousands long. */
export function treeLines(branches: Branch[], indent = ""): string[] {
  const lines: string[] = [];
  const waiting: { branch: Branch; prefix: string; isLast: boolean }[] = [];
  const queue = (siblings: Branch[], prefix: string) =>
    siblings
      .toReversed()
      .forEach((branch, index) => waiting.push({ branch, prefix, isLast: index === 0 }));
  queue(branches, indent);
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { branch, prefix, isLast } = next;
    const below = prefix + (isLast ? "   " : "│  ");
    const children = branch.children();
    const [first = "", ...rest] = branch.lines;
    lines.push(`${prefix}${isLast ? "└─ " : "├─ "}${first}`);
    for (const line of rest) lines.push(`${below}${children.length > 0 ? "│" : " "} ${line}`);
    queue(children, below);
  }
  return lines;
}
