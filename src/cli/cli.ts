import { CommanderError } from "commander";
import { RowprintError } from "../model/errors.ts";
import { VERSION } from "../model/version.ts";
import { EXIT, type ExitCode, reportFailure } from "./failure.ts";
import { buildProgram } from "./program.ts";
import { Session } from "./session.ts";
import { cancelOnSignals } from "./signals.ts";

/** Runs one command line, and resolves once all its output is written. Never rejects. */
export async function runCli(args: string[]): Promise<ExitCode> {
  const cancel = new AbortController();
  const session = new Session(args, cancel.signal);
  cancelOnSignals(() => {
    session.note("Cancelling. A second Ctrl-C stops at once.");
    cancel.abort(new RowprintError("cancelled", "Cancelled by a signal"));
  });

  let code: ExitCode;
  try {
    code = await dispatch(args, session);
  } catch (error) {
    code = await reportFailure(error, session);
  }

  const { failure } = session.out;
  if (failure) {
    session.error(`Cannot write to standard output: ${failure.message}`, "Check where it leads.");
  }
  await session.err.write("");
  return failure ? EXIT.failed : code;
}

async function dispatch(args: string[], session: Session): Promise<ExitCode> {
  let code: ExitCode = EXIT.done;
  let help = "";
  const program = buildProgram({
    print: (text) => (help += text),
    async perform(command) {
      session.project = program.opts<{ project?: string }>().project;
      code = await command(session);
    },
  });

  try {
    await program.parseAsync(args, { from: "user" });
    return code;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) {
      const document = error.code === "commander.version" ? { version: VERSION } : { help };
      await (session.json ? session.printJson(document) : session.out.write(help));
      return EXIT.done;
    }
    const known = program.commands.some((command) => command.name() === session.command);
    const hint = `See \`rowprint ${known ? `${session.command} ` : ""}--help\`.`;
    if (error.code !== "commander.help") throw usageError(error, hint);
    await session.err.write(`${help}\n`);
    throw new RowprintError("usage", "Name one of the commands above", { hint });
  }
}

function usageError(error: CommanderError, hint: string): RowprintError {
  const [, problem = error.message, suggestion] =
    /^error: (.*?)(?:\n\((Did you mean .*)\))?$/s.exec(error.message) ?? [];
  return new RowprintError("usage", problem.charAt(0).toUpperCase() + problem.slice(1), {
    hint: suggestion ? `${suggestion} ${hint}` : hint,
  });
}
