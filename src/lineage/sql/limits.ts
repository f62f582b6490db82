export const MAX_SCRIPT_BYTES = 16 * 1024 * 1024;
export const MAX_STATEMENT_BYTES = 1024 * 1024;
export const MAX_COLUMNS = 10_000;
export const MAX_FILLINGS = 1000;
/** Bounds the work on one statement, counted in the expressions and columns that are visited. */
export const MAX_STEPS = 5_000_000;

/** A statement that cannot be analysed at all. The message says why. */
export class Unanalysable extends Error {
  override readonly name = "Unanalysable";
  /** Absent if the fault is with the statement as a whole. */
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

export function tooWide(): Unanalysable {
  return new Unanalysable(
    `A query has more than ${MAX_COLUMNS} columns. Name the columns that it needs in place of *`,
  );
}

export function tooLong(): Unanalysable {
  return new Unanalysable("The statement is longer than 1 MiB. Move a part of it into a view");
}
