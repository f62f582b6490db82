import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CACHE = join(ROOT, ".cache");
export const BIN = join(ROOT, "dist/cli/main.js");

export const tool = (name) => join(ROOT, "node_modules/.bin", name);
