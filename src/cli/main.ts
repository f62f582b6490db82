#!/usr/bin/env node
import { runCli } from "./cli.ts";

// The output is flushed by now, and a driver's leftover socket must not keep a cron job alive.
process.exit(await runCli(process.argv.slice(2)));
