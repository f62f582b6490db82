/** The topic groups the same warning about different files. */
export type Warn = (topic: string, message: string) => void;

const FILES_NAMED = 5;

/** Keeps a glob of thousands of like files from giving thousands of warnings. */
export function limitWarnings(warn: (message: string) => void): Warn {
  const counts = new Map<string, number>();
  return (topic, message) => {
    const count = (counts.get(topic) ?? 0) + 1;
    counts.set(topic, count);
    if (count <= FILES_NAMED) warn(message);
    else if (count === FILES_NAMED + 1) warn(`More files have ${topic}; they are not listed.`);
  };
}
