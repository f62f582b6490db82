"""Usage: datahub_ingest.py RECIPE [without-dlt]. `datahub ingest`, less its look-up of newer releases."""

import sys

if sys.argv[2:]:
    # The source then reads the files itself, which is quicker.
    sys.modules["dlt"] = None

from datahub.configuration.config_loader import load_config_file
from datahub.ingestion.run.pipeline import Pipeline

pipeline = Pipeline.create(load_config_file(sys.argv[1]), report_to=None, no_progress=True)
pipeline.run()
pipeline.raise_from_status()
