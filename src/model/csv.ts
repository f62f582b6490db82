/** A spreadsheet would run a cell that starts like a formula. */
export function csvCell(value: string | number | null): string {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^(?=\s*[=+@-]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}
