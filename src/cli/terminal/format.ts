import type { Timestamp } from "../../model/time.ts";

export { countOf, formatCount } from "../../model/counts.ts";

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 9950) return `${(milliseconds / 1000).toFixed(1)} s`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** To the second, in UTC. */
export function formatTime(time: Timestamp): string {
  return time.slice(0, 19).replace("T", " ");
}
