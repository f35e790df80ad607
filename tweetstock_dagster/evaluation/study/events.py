"""An event study: what prices and volume do in the sessions around a spike in attention."""

import math
from collections.abc import Iterator

import polars as pl

from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.lake.columns import ACROSS_TICKERS

# A spike is at least this many posts, and this many times the usual.
SPIKE_POSTS, SPIKE_FACTOR = 5, 3
WINDOW = 5
MEASURES = ("return_1d", "abs_return", "day_volume", "day_range")
_MIN_SESSIONS = 20


def around_spikes(panel: pl.DataFrame) -> Iterator[Record]:
    """Each measure at each offset, less that of the other tickers or, with few, its own mean."""
    panel = panel.sort("session", "ticker")
    group = "session" if panel["ticker"].n_unique() >= ACROSS_TICKERS else "ticker"
    is_high = pl.col("abnormal_attention") >= math.log(SPIKE_FACTOR)
    spike = (is_high & (pl.col("post_count") >= SPIKE_POSTS)).fill_null(False)
    # One that follows another within the window is the same event.
    earlier = spike.cast(pl.Int8).shift(fill_value=0).rolling_max(WINDOW, min_samples=1)
    measures = pl.col(MEASURES)
    panel = panel.select(
        "ticker",
        "session",
        measures - measures.mean().over(group),
        is_event=spike & (earlier.over("ticker") == 0),
    )
    for offset in range(-WINDOW, WINDOW + 1):
        events = panel.with_columns(measures.shift(-offset).over("ticker")).filter("is_event")
        for measure in MEASURES:
            known = events.drop_nulls(measure)
            means = known.group_by("session", maintain_order=True).agg(pl.mean(measure))[measure]
            if len(means) >= _MIN_SESSIONS:
                estimate = Estimate.of_mean(means.to_numpy(), horizon=1)
                yield {
                    "measure": measure,
                    "offset": offset,
                    "events": len(known),
                    "excess": estimate.value,
                    "t_stat": estimate.t,
                }
