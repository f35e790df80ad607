"""The tables that no stage makes: commands write them as they go."""

from tweetstock_dagster.engine.quality.table import QUALITY_RESULTS
from tweetstock_dagster.sources.ledger.tables import INGESTED_FILES, REJECTED_ROWS

RECORDS = (INGESTED_FILES, REJECTED_ROWS, QUALITY_RESULTS)
