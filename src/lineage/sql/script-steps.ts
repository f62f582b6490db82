import { readActions, readDeclaration } from "./actions.ts";
import { withBlankRows } from "./constant-rows.ts";
import { Cursor, findOutside, splitAtCommas } from "./cursor.ts";
import { type Dialect, hasTrait } from "./dialects.ts";
import { words } from "./functions.ts";
import type { Action, Step } from "./steps.ts";
import { render, type Token, tokenize, unquote } from "./tokens.ts";
import { transactStatement } from "./transact.ts";

const ROUTINES = words("PROCEDURE PROC FUNCTION TRIGGER PACKAGE TASK EVENT");
const BODY_STARTS = words("AS IS BEGIN DECLARE INSERT UPDATE DELETE MERGE SELECT RETURN CALL DO");
const TRANSACTIONS = words(
  "TRAN TRANSACTION WORK ISOLATION READ DISTRIBUTED DEFERRED IMMEDIATE EXCLUSIVE ;",
);
const CONDITIONS = words("IF ELSIF ELSEIF WHEN WHILE CASE FOREACH FORALL UNTIL");
const MAX_NESTED_BODIES = 8;

/** Takes every branch and loop of a routine as run once: lineage is what may happen. */
class StepReader {
  readonly steps: Step[] = [];
  readonly #sql: string;
  readonly #cursor: Cursor;
  readonly #isTransact: boolean;
  /** How many quoted bodies this text is inside. */
  readonly #nesting: number;
  #isInRoutine = false;
  #isDeclaring = false;
  #blocks = 0;
  #start = 0;

  constructor(sql: string, dialect: Dialect, firstLine: number, nesting: number) {
    this.#sql = sql;
    this.#cursor = new Cursor(tokenize(sql, dialect, firstLine), dialect);
    this.#isTransact = hasTrait(dialect, "transact");
    this.#nesting = nesting;
    while (this.#cursor.token) {
      this.#start = this.#cursor.at;
      if (!this.#readControl() && !this.#readRoutineHead()) this.#readStatement();
    }
  }

  #add(actions: Action[]): void {
    const { tokens, at } = this.#cursor;
    const [first, last] = [tokens[this.#start], tokens[Math.min(at, tokens.length) - 1]];
    const sql = first && last ? this.#sql.slice(first.start, last.start + last.text.length) : "";
    for (const action of actions) this.steps.push({ ...action, line: first?.line ?? 1, sql });
  }

  #leaveRoutine(): void {
    if (this.#isInRoutine) this.#add([{ kind: "routine" }]);
    [this.#isInRoutine, this.#isDeclaring, this.#blocks] = [false, false, 0];
  }

  #readControl(): boolean {
    const cursor = this.#cursor;
    const word = cursor.word();
    if (cursor.token?.kind === "break") {
      this.#leaveRoutine();
      cursor.at++;
    } else if (cursor.take("BEGIN")) this.#begin();
    else if (cursor.take("END")) this.#end();
    else if (cursor.word(1) === ":" && cursor.token?.kind === "word") cursor.at += 2;
    else if (cursor.take("< <")) cursor.at += 3;
    else if (CONDITIONS.has(word)) this.#skipCondition();
    else if (cursor.take("FOR")) this.#readLoop();
    else if (word === "DECLARE" && this.#hasDeclareSection()) {
      cursor.at++;
      this.#isDeclaring = true;
    } else if (cursor.take("DO", "EXECUTE IMMEDIATE") && cursor.tokens.length > cursor.at)
      this.#readQuotedBlock(word);
    else
      return (
        cursor.take(";", "/", "ELSE", "THEN", "LOOP", "REPEAT", "EXCEPTION") ||
        cursor.at > this.#start
      );
    return true;
  }

  #hasDeclareSection(): boolean {
    const { dialect } = this.#cursor;
    return (
      /^(oracle|snowflake)$/u.test(dialect) ||
      (this.#nesting > 0 && dialect !== "bigquery" && !this.#isTransact)
    );
  }

  #begin(): void {
    const cursor = this.#cursor;
    if (TRANSACTIONS.has(cursor.word())) {
      cursor.at--;
      this.#statementTokens();
      return;
    }
    cursor.take("TRY", "CATCH", "ATOMIC", "NOT ATOMIC");
    this.#isDeclaring = false;
    this.#blocks++;
  }

  #end(): void {
    const cursor = this.#cursor;
    const endsBlock =
      this.#isTransact || !cursor.take("IF", "LOOP", "WHILE", "CASE", "FOR", "REPEAT");
    if (this.#isTransact) cursor.take("TRY", "CATCH");
    else if (cursor.word(1) === ";" || cursor.tokens[cursor.at + 1]?.kind === "break")
      cursor.path();
    if (endsBlock) this.#blocks = Math.max(this.#blocks - 1, 0);
    if (endsBlock && this.#blocks === 0 && !this.#isTransact) this.#leaveRoutine();
  }

  #skipCondition(): void {
    const cursor = this.#cursor;
    if (this.#isTransact) {
      transactStatement(cursor);
      return;
    }
    cursor.at++;
    cursor.until((word) => /^(THEN|LOOP|DO|END|INSERT|UPDATE|DELETE|MERGE)$/u.test(word));
  }

  /** `FOR row IN query LOOP`, where the query may be a cursor or a range of numbers. */
  #readLoop(): void {
    const cursor = this.#cursor;
    const variables = cursor.paths().flat();
    cursor.take("IN");
    const over = cursor.until((word) => word === "LOOP" || word === "DO");
    const isQuery = over.slice(0, 2).some(({ word }) => word === "SELECT" || word === "WITH");
    const name = over[0]?.kind === "word" ? { name: over[0].text, isQuoted: false } : undefined;
    this.#add([{ kind: "assign", variables, ...(isQuery ? { query: over } : { cursor: name }) }]);
  }

  /** After DO or EXECUTE IMMEDIATE. A lone string is SQL like any other. */
  #readQuotedBlock(word: string): void {
    const cursor = this.#cursor;
    if (word === "DO" && cursor.token?.kind !== "string" && cursor.word() !== "LANGUAGE") return;
    const rest = cursor.until();
    const body = rest.find(({ kind }) => kind === "string");
    const isWhole =
      word === "DO" || (body === rest[0] && /^(|USING|INTO)$/u.test(rest[1]?.word ?? ""));
    if (body && isWhole) this.#readBody(body);
    else this.#add(readActions(cursor.tokens.slice(this.#start, cursor.at), cursor.dialect, true));
  }

  #readBody(body: Token): void {
    if (this.#nesting >= MAX_NESTED_BODIES) {
      this.#add([
        {
          kind: "problem",
          message: `SQL is quoted within SQL more than ${MAX_NESTED_BODIES} times`,
        },
      ]);
      return;
    }
    const inner = new StepReader(unquote(body), this.#cursor.dialect, body.line, this.#nesting + 1);
    for (const step of inner.steps) this.steps.push(step);
  }

  #readRoutineHead(): boolean {
    const cursor = this.#cursor;
    const { tokens, dialect } = cursor;
    const isMember = dialect === "oracle" && /^(PROCEDURE|FUNCTION)$/u.test(cursor.word());
    if (
      !isMember &&
      !/^(CREATE|REPLACE)$/u.test(cursor.word()) &&
      !(this.#isTransact && cursor.word() === "ALTER")
    )
      return false;
    const ahead = tokens.slice(cursor.at, cursor.at + 12).map(({ word }) => word);
    const at = ahead.findIndex(
      (word, place) =>
        ROUTINES.has(word) ||
        /^(VIEW|INDEX|SCHEMA|;)$/u.test(word) ||
        (word === "TABLE" && ahead[place + 1] !== "FUNCTION"),
    );
    const kind = ahead[at] ?? "";
    if (!ROUTINES.has(kind)) return false;
    cursor.at += at + 1;
    cursor.take("BODY", "IF NOT EXISTS");
    cursor.path();
    const listed = cursor.group();
    let trigger: Action & { kind: "routine" } = { kind: "routine" };
    if (kind === "TRIGGER") {
      cursor.until((word) => word === "ON");
      cursor.take("ON");
      trigger = { kind: "routine", trigger: cursor.path() };
    }
    const end = findOutside(
      tokens,
      (word, place) => {
        if (word === "AS" && /^(EXECUTE|EXEC|NEW|OLD)$/u.test(tokens[place - 1]?.word ?? ""))
          return false;
        return this.#isTransact
          ? word === "AS" && !tokens[place - 1]?.word.startsWith("@")
          : BODY_STARTS.has(word);
      },
      cursor.at,
    );
    const head = tokens.slice(cursor.at, end);
    cursor.at = end;
    this.#leaveRoutine();
    if (!BODY_STARTS.has(cursor.word())) return true;

    const variables = splitAtCommas(listed ?? []).flatMap((parameter) => {
      const each = new Cursor(parameter, dialect);
      each.take("IN OUT", "INOUT", "IN", "OUT", "VARIADIC");
      return each.path();
    });
    this.#add([trigger, { kind: "assign", variables }]);
    this.#isInRoutine = true;
    this.#isDeclaring = cursor.take("AS", "IS") && dialect === "oracle";
    const body = cursor.token;
    if (body?.kind === "string") this.#readQuotedRoutine(body, [...head, ...cursor.until()], kind);
    else if (
      cursor.word() === "RETURN" ||
      (kind === "FUNCTION" && cursor.word() === "(") ||
      (kind === "TASK" && cursor.word() !== "BEGIN")
    ) {
      this.#start = cursor.at;
      this.#readStatement();
      this.#leaveRoutine();
    }
    return true;
  }

  #readQuotedRoutine(body: Token, options: Token[], kind: string): void {
    const at = options.findIndex(({ word }) => word === "LANGUAGE");
    const language =
      at === -1 ? "sql" : (options[at + 1]?.text.replaceAll("'", "").toLowerCase() ?? "");
    const isExpression = kind === "FUNCTION" && !/^(postgres|ansi)$/u.test(this.#cursor.dialect);
    if (/^(plpg)?sql$/u.test(language) && !isExpression) this.#readBody(body);
    else if (kind === "PROCEDURE") {
      this.#add([
        {
          kind: "problem",
          message: `A procedure in ${language} is not analysed. Declare its lineage under mappings`,
        },
      ]);
    }
    this.#leaveRoutine();
  }

  #statementTokens(): Token[] {
    if (this.#isTransact) return transactStatement(this.#cursor);
    // The last statement of a block may lack its semicolon.
    return this.#cursor.until((word, at) => word === "END" && this.#blocks > 0 && at > this.#start);
  }

  #readStatement(): void {
    const { dialect } = this.#cursor;
    const tokens = this.#statementTokens();
    const last = tokens.at(-1);
    const isInRoutine =
      this.#isInRoutine || this.#nesting > 0 || (this.#blocks > 0 && !this.#isTransact);
    if (last?.kind === "unclosed") {
      this.steps.push({
        kind: "problem",
        message: "A quote or a comment is never closed",
        line: last.line,
        sql: "",
      });
    } else if (this.#isDeclaring) this.#add(readDeclaration(new Cursor(tokens, dialect)));
    else if (last && !this.#readConstantRows(tokens))
      this.#add(readActions(tokens, dialect, isInRoutine));
  }

  #readConstantRows(tokens: Token[]): boolean {
    const statement = withBlankRows(tokens);
    if (!statement) return false;
    const sql = `${render(
      statement.slice(
        0,
        findOutside(statement, (word) => word === "VALUES"),
      ),
    ).trim()} VALUES …`;
    if (this.steps.at(-1)?.sql !== sql)
      this.steps.push({ kind: "modify", statement, line: tokens[0]?.line ?? 1, sql });
    return true;
  }
}

/** What a script does, in order, with the bodies of its procedures laid out flat. */
export function readSteps(sql: string, dialect: Dialect): Step[] {
  return new StepReader(sql, dialect, 1, 0).steps;
}
