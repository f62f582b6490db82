#!/usr/bin/env node
import { loadBundled } from "./bundle.ts";
import type * as Cli from "./cli.ts";

const { runCli } = loadBundled("cli.cjs") as typeof Cli;

// The output is flushed by now, and a driver's leftover socket must not keep a cron job alive.
process.exit(await runCli(process.argv.slice(2)));
