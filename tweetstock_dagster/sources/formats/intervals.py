"""Whether a file's bars are daily. Longer ones are refused, since they would pass for a day's."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.sources.formats import guesses

# The days from one bar to the next, which holidays make uneven.
_INTERVALS = {
    "weekly": (6, 8),
    "fortnightly": (13, 15),
    "monthly": (27, 34),
    "quarterly": (87, 95),
    "yearly": (361, 370),
}
_NAMED = re.compile(r"(?i)(week|month|quarter|year)ly|[_ -](1wk|1mo|w|m)\.[^/]*$")
# With so many bars at one interval, a ticker is not just seldom traded.
_SURE_BARS = 8
_SERIES = ("file_id", "ticker")
# Whether a ticker's bars are intraday: on average, its days have over one and a half stamps.
SEVERAL_A_DAY = pl.struct("session", "stamp").n_unique() * 2 > pl.col("session").n_unique() * 3


def check_daily(bars: pl.DataFrame, names: Mapping[str, str]) -> None:
    """`bars` has the `ticker`, `session`, `close` and `stamp` of every row of the files `names`."""
    _check_one_a_day(bars)
    days = bars.select("file_id", *KEY).unique().sort(pl.all())
    gaps = days.select(*_SERIES, gap=pl.col("session").diff().over(_SERIES).dt.total_days())
    # Two bars a week apart may be two corrections.
    named = [file for file, name in names.items() if _NAMED.search(name.rpartition("/")[2])]
    fewest = pl.when(pl.col("file_id").is_in(named)).then(1).otherwise(2)
    is_found = ((pl.col("alike") >= fewest) & (pl.col("share") > 0.5)).fill_null(False)
    is_sure = (is_found.mean() >= 0.5) | (is_found & (pl.col("alike") >= _SURE_BARS)).any()
    for interval, (shortest, longest) in _INTERVALS.items():
        if not gaps["gap"].is_between(shortest, longest).any():
            continue
        alike = pl.col("gap").is_between(shortest, longest)
        run = alike.cast(pl.Int8).rolling_sum(_SURE_BARS).max()
        tickers = gaps.group_by(_SERIES).agg(alike=alike.sum(), share=alike.mean(), run=run)
        tickers, reason = tickers.sort("ticker"), partial(_too_long, interval)
        # Some exports turn daily only for the latest months.
        guesses.refuse(tickers.filter(run=_SURE_BARS), reason)
        guesses.refuse(tickers.filter(is_found, is_sure.over("file_id")), reason)


def _too_long(interval: str, series: dict[str, Any]) -> str:
    return (
        f"Its bars for {series['ticker']} are {interval}, or a run of them is, and each would pass "
        "for one day's. Export daily bars."
    )


def _check_one_a_day(bars: pl.DataFrame) -> None:
    """A session that is repeated now and then is a correction, and the later row counts."""
    if bars.n_unique(["file_id", *KEY]) == len(bars):
        return
    sessions = pl.struct(KEY).n_unique()
    closes, times = (pl.struct(*KEY, name).n_unique() - sessions for name in ("close", "stamp"))
    has_several = (closes >= pl.max_horizontal(3, sessions // 2)) | (times * 2 > sessions)
    guesses.refuse(
        bars.group_by("file_id").agg(has_several=has_several).filter("has_several"),
        lambda _: (
            "It has several bars for one ticker and day. Give intraday bars their time of day, or "
            "if it holds several tickers, name their column with --map ticker=COLUMN."
        ),
    )
