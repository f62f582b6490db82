/** One change to one aspect of an entity. */
export interface Proposal {
  urn: string;
  aspectName: string;
  /** `CREATE` leaves an aspect that exists. */
  changeType: "UPSERT" | "CREATE" | "PATCH";
  aspect: object;
  /** Where the stored aspect can be read: what to put in its place, or undefined to leave it. */
  reconcile?: (stored: Record<string, unknown>) => object | undefined;
}

/** By which DataHub can roll a whole publication back. */
export interface Origin {
  runId: string;
  lastObserved: number;
  pipelineName?: string;
}

export interface Refusal {
  proposal: Proposal;
  reason: string;
}

/** A server or a file. */
export interface Outlet extends AsyncDisposable {
  /** Holds no credential. */
  readonly name: string;
  /** In order. Gives those that were refused for their own sake, and throws on any other failure. */
  send(proposals: Proposal[]): Promise<Refusal[]>;
  /** Until then, a file is as it was. */
  finish?(): Promise<void>;
}

export const upsert = (urn: string, aspectName: string, aspect: object): Proposal => ({
  urn,
  aspectName,
  changeType: "UPSERT",
  aspect,
});

export const create = (urn: string, aspectName: string, aspect: object): Proposal => ({
  ...upsert(urn, aspectName, aspect),
  changeType: "CREATE",
});

export const status = (urn: string, removed: boolean) => upsert(urn, "status", { removed });

/** An aspect travels as bytes, one to a character. */
export function asciiJson(value: unknown): string {
  return JSON.stringify(value).replaceAll(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** As JSON, around an aspect in the form that the outlet needs. */
export function envelope(
  { urn, aspectName, changeType }: Proposal,
  aspect: object,
  systemMetadata: Origin,
): string {
  return asciiJson({
    entityType: urn.split(":")[2],
    entityUrn: urn,
    changeType,
    aspectName,
    aspect,
    systemMetadata,
    // Without it, an aspect that exists would fail the whole batch.
    headers: changeType === "CREATE" ? { "If-None-Match": "*" } : undefined,
  });
}
