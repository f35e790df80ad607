"""The tables that no stage makes: commands write them as they go."""

from tweetstock_dagster.engine.quality.table import QUALITY_RESULTS
from tweetstock_dagster.experiments.record import TRIES
from tweetstock_dagster.sources.ledger.tables import INGESTED_FILES, REJECTED_ROWS
from tweetstock_dagster.training.issuing import ISSUED_FORECASTS

RECORDS = (INGESTED_FILES, REJECTED_ROWS, QUALITY_RESULTS, ISSUED_FORECASTS, TRIES)
