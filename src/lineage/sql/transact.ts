import { type Cursor, findOutside } from "./cursor.ts";
import { words } from "./functions.ts";
import type { Token } from "./tokens.ts";

const STARTERS =
  words(`SELECT INSERT UPDATE DELETE MERGE CREATE DROP ALTER TRUNCATE DECLARE SET IF ELSE
  WHILE BEGIN END EXEC EXECUTE PRINT RETURN COMMIT ROLLBACK RAISERROR THROW OPEN CLOSE DEALLOCATE FETCH
  USE GRANT REVOKE GOTO BREAK CONTINUE WAITFOR DBCC`);

/** The words that go on with a statement that began with the key, though they could start another. */
const SEQUELS: Record<string, Set<string>> = {
  WITH: words("SELECT INSERT UPDATE DELETE MERGE"),
  INSERT: words("SELECT EXEC EXECUTE VALUES"),
  UPDATE: words("SET"),
  ALTER: words("ADD DROP ALTER SET AS SWITCH"),
};

const JOINERS = words("UNION ALL EXCEPT INTERSECT AS FOR THEN");

function startsCte(tokens: Token[], at: number): boolean {
  if (tokens[at + 1]?.kind === "symbol") return false;
  const hasList = tokens[at + 2]?.word === "(";
  const as = hasList ? findOutside(tokens, (word) => word === ")", at + 3) + 1 : at + 2;
  return tokens[as]?.word === "AS" && tokens[as + 1]?.word === "(";
}

/** One T-SQL statement or condition. Semicolons are optional, so it ends where the next begins. */
export function transactStatement(cursor: Cursor): Token[] {
  const { tokens, at: start } = cursor;
  let verb = cursor.word();
  return cursor.until((word, at) => {
    const before = tokens[at - 1]?.word ?? "";
    if (at === start || verb === "MERGE" || /^(GRANT|REVOKE|DENY)$/u.test(verb)) return false;
    if (SEQUELS[verb]?.has(word)) {
      verb = verb === "WITH" ? word : "";
      return false;
    }
    if (JOINERS.has(before) || before === "OR") {
      if (word === "WITH") verb = word;
      return false;
    }
    if (word === "WITH") return startsCte(tokens, at);
    if (word === "IF")
      return !/^(TABLE|VIEW|PROCEDURE|PROC|FUNCTION|INDEX|COLUMN|CONSTRAINT)$/u.test(before);
    if (word === "FETCH") return !/^ROWS?$/u.test(before);
    if (word === "MERGE") return tokens[at + 1]?.word !== "JOIN";
    const isKeyAction = tokens[start]?.word === "ALTER" && /^(ON|DELETE|UPDATE)$/u.test(before);
    return (
      STARTERS.has(word) && !isKeyAction && !(word === "UPDATE" && tokens[at + 1]?.word === "(")
    );
  });
}
