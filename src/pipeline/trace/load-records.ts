import { z } from "zod";
import { type Dataset, datasetKey, formatTable, type TableName } from "../../model/dataset.ts";
import { idAsUuid } from "../../model/ids.ts";
import type { Load } from "../../model/load.ts";
import type { OpenSink } from "../../sinks/sink.ts";
import type { Store } from "../../store/store.ts";
import type { ColumnLineage } from "./result.ts";

const Named = z.object({ namespace: z.string(), name: z.string() });
const InputField = Named.extend({
  field: z.string(),
  transformations: z.array(
    z.object({ rowprint_class: z.string(), description: z.string().optional() }),
  ),
});
const Fields = z.record(z.string(), z.object({ inputFields: z.array(InputField) }));

/** As much of our own COMPLETE event as a trace needs. */
const Completion = z.object({
  job: z.object({
    facets: z.object({
      jobType: z.object({ jobType: z.string() }),
      sql: z.object({ query: z.string() }).optional(),
    }),
  }),
  inputs: z.array(Named).default([]),
  outputs: z
    .array(
      Named.extend({
        facets: z.object({ columnLineage: z.object({ fields: Fields }).optional() }).optional(),
      }),
    )
    .default([]),
});

/** A load as it was when it ran, whatever its manifest says now. */
export interface LoadRecord {
  load: Load;
  /** Absent if the store has lost it. */
  event?: z.infer<typeof Completion>;
}

export class LoadRecords {
  readonly #open: OpenSink;
  readonly #store: Store | undefined;
  readonly #ledgers = new Map<string, Map<string, Load>>();
  readonly #found = new Map<string, LoadRecord | undefined>();

  constructor(open: OpenSink, store: Store | undefined) {
    this.#open = open;
    this.#store = store;
  }

  async find(table: TableName, loadId: string): Promise<LoadRecord | undefined> {
    if (this.#found.has(loadId)) return this.#found.get(loadId);
    const load =
      (await this.#ledgerOf(formatTable(table))).get(loadId) ??
      (await this.#open.findCommitted({
        load_id: loadId,
        target_schema: table.schema,
        target_table: table.name,
      }));
    const text = load && (await this.#store?.events.last({ runId: idAsUuid(loadId) }, "COMPLETE"));
    const record = load && { load, event: text ? Completion.parse(JSON.parse(text)) : undefined };
    this.#found.set(loadId, record);
    return record;
  }

  /** One query, where the sink would take one a load. */
  async #ledgerOf(table: string): Promise<Map<string, Load>> {
    let ledger = this.#ledgers.get(table);
    if (!ledger) {
      const loads = (await this.#store?.ledger.listLoads({ table, status: "committed" })) ?? [];
      ledger = new Map(loads.map((load) => [load.load_id, load]));
      this.#ledgers.set(table, ledger);
    }
    return ledger;
  }
}

/** How that load filled a column of this dataset. */
export function recordedLineage(
  { event }: LoadRecord,
  dataset: Dataset,
  column: string,
): ColumnLineage | undefined {
  const output = event?.outputs.find((each) => datasetKey(each) === datasetKey(dataset));
  const inputs = output?.facets?.columnLineage?.fields[column]?.inputFields;
  const how = inputs?.[0]?.transformations[0];
  return (
    how && {
      column,
      transformation: how.rowprint_class,
      expression: how.description ?? null,
      from: inputs.map(({ namespace, name, field }) => ({ namespace, name, column: field })),
    }
  );
}
