import { createRequire } from "node:module";
import type * as kysely from "kysely";

// Kysely is some 250 small modules, which Node loads a third faster from its CommonJS build.
// Every run pays for that at start-up, so values come from here; types come from "kysely".
const require = createRequire(import.meta.url);
const library = require("kysely") as typeof kysely;

export const { CompiledQuery, Kysely, SqliteDialect, SqliteDriver, sql } = library;
