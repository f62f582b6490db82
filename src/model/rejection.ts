/** An input row that was set aside, as the quarantine keeps it. It holds no unmasked value. */
export interface Rejection {
  /** `nulled`: the row was loaded with NULL in place of the value, and this is the original. */
  kind: "rejected" | "nulled";
  /** The source's name or path; null where the whole record is at fault. */
  column: string | null;
  reason: string;
  /**
   * JSON text, whose numbers must never pass through `JSON.parse`: an object of the source's
   * fields, a string for a record that could not be split, or `null` if that might hold a secret.
   */
  record: string;
  file: string | null;
  line: number | null;
  /** Its number among the file's records. */
  record_number: number | null;
  /** Such as `id=7`. */
  key: string | null;
  /** False if its load took a later row with the same key. */
  is_latest: boolean;
  /** Equal for the same record read again. */
  fingerprint: string;
  /** JSON text that says how to read `record` again, alike for many rows; null if it cannot be. */
  encoding: string | null;
}
