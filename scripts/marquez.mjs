import { startMarquez } from "./servers/marquez.mjs";

// The servers' supervisors keep this process alive, and clean up after it.
try {
  const { url } = await startMarquez({ port: Number(process.argv[2] ?? 5000) });
  console.log(`Marquez is ready. Ctrl-C stops it and removes its data.\nOPENLINEAGE_URL=${url}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
