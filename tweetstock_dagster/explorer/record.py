"""The track record of the forecasts that were issued."""

from functools import lru_cache
from typing import Any

import polars as pl

from tweetstock_dagster.desk import staleness, track_record
from tweetstock_dagster.desk.views import Snapshot
from tweetstock_dagster.explorer.visit import Visit


def page(visit: Visit) -> dict[str, Any]:
    return {
        "record": _summary(visit.snapshot),
        "rule": track_record.RULE,
        "stale": list(staleness.of_lake(visit.snapshot, visit.now)),
    }


@lru_cache(maxsize=1)
def _summary(snapshot: Snapshot) -> pl.DataFrame:
    return track_record.summary(snapshot.connection, snapshot.lake.settings)
