import { accessSync, constants, readFileSync, statfsSync } from "node:fs";

const MEMORY_FOLDER = "/dev/shm";
const NEEDED_BYTES = 8 * 2 ** 30;

/** A folder in memory, if there is a roomy one in which the JVM may load the libraries it unpacks. */
export function memoryFolder() {
  try {
    accessSync(MEMORY_FOLDER, constants.W_OK);
    const { bavail, bsize } = statfsSync(MEMORY_FOLDER);
    const mount = readFileSync("/proc/mounts", "utf8")
      .split("\n")
      .findLast((line) => line.includes(` ${MEMORY_FOLDER} `));
    const room = Math.min(bavail * bsize, process.availableMemory());
    return room >= NEEDED_BYTES && !mount?.includes("noexec") ? MEMORY_FOLDER : undefined;
  } catch {
    return undefined;
  }
}
