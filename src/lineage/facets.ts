import { VERSION } from "../model/version.ts";

/** A package URL: it names the release without promising a web page. */
export const PRODUCER = `pkg:npm/rowprint@${VERSION}`;

export type Facets = Record<string, object>;

/** Facet bodies by key. An absent or empty value, as `owner && {…}` gives, leaves the facet out. */
type Bodies<Key extends string> = Partial<Record<Key, object | false | "">>;

function standard(version: string, name: string): string {
  return `https://openlineage.io/spec/facets/${version}/${name}.json#/$defs/${name}`;
}

/** Makes a function that adds `_producer` and `_schemaURL` to each facet that it is given. */
function facetsOf<Key extends string>(schemaUrls: Record<Key, string>) {
  return (bodies: Bodies<Key>): Facets => {
    const facets: Facets = {};
    for (const key in bodies) {
      const body = bodies[key];
      if (body) facets[key] = { _producer: PRODUCER, _schemaURL: schemaUrls[key], ...body };
    }
    return facets;
  };
}

export const runFacets = facetsOf({
  parent: standard("1-2-0", "ParentRunFacet"),
  errorMessage: standard("1-0-1", "ErrorMessageRunFacet"),
  externalQuery: standard("1-0-2", "ExternalQueryRunFacet"),
  processing_engine: standard("1-1-1", "ProcessingEngineRunFacet"),
  traceCorrelation: "urn:rowprint:facets:1-0-0:TraceCorrelationRunFacet",
  rowprint_declared: "urn:rowprint:facets:1-0-0:RowprintDeclaredRunFacet",
});

export const jobFacets = facetsOf({
  jobType: standard("2-0-4", "JobTypeJobFacet"),
  ownership: standard("1-0-1", "OwnershipJobFacet"),
  documentation: standard("1-1-0", "DocumentationJobFacet"),
  sql: standard("1-1-0", "SQLJobFacet"),
  tags: standard("1-0-0", "TagsJobFacet"),
  rowprint_retired: "urn:rowprint:facets:1-0-0:RowprintRetiredJobFacet",
});

export const datasetFacets = facetsOf({
  schema: standard("1-2-0", "SchemaDatasetFacet"),
  columnLineage: standard("1-2-0", "ColumnLineageDatasetFacet"),
  version: standard("1-0-1", "DatasetVersionDatasetFacet"),
  lifecycleStateChange: standard("1-0-1", "LifecycleStateChangeDatasetFacet"),
  ownership: standard("1-0-1", "OwnershipDatasetFacet"),
  documentation: standard("1-1-0", "DocumentationDatasetFacet"),
  tags: standard("1-0-0", "TagsDatasetFacet"),
  datasetType: standard("1-0-1", "DatasetTypeDatasetFacet"),
});

export const inputFacets = facetsOf({
  dataQualityAssertions: standard("1-1-0", "DataQualityAssertionsDatasetFacet"),
  inputStatistics: standard("1-0-0", "InputStatisticsInputDatasetFacet"),
});

export const outputFacets = facetsOf({
  outputStatistics: standard("1-0-2", "OutputStatisticsOutputDatasetFacet"),
});
