"""Whether a file's bars are daily. Longer ones are refused, since they would pass for a day's."""

import re

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import KEY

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
# Whether a ticker's bars are intraday: on average, its days have over one and a half stamps.
SEVERAL_A_DAY = pl.struct("session", "stamp").n_unique() * 2 > pl.col("session").n_unique() * 3


def check_daily(bars: pl.DataFrame, name: str) -> None:
    """`bars` has the `ticker`, `session`, `close` and `stamp` of every row of the file `name`."""
    _check_one_a_day(bars)
    days = bars.select(KEY).unique().sort(KEY)
    gaps = days.select("ticker", gap=pl.col("session").diff().over("ticker").dt.total_days())
    # Two bars a week apart may be two corrections.
    fewest = 1 if _NAMED.search(name.rpartition("/")[2]) else 2
    for interval, (shortest, longest) in _INTERVALS.items():
        alike = pl.col("gap").is_between(shortest, longest)
        run = alike.cast(pl.Int8).rolling_sum(_SURE_BARS).max()
        tickers = gaps.group_by("ticker").agg(alike=alike.sum(), share=alike.mean(), run=run)
        # Some exports turn daily only for the latest months.
        for ticker in tickers.filter(run=_SURE_BARS)["ticker"].sort():
            raise _refusal(ticker, interval)
        found = tickers.filter(pl.col("alike") >= fewest, pl.col("share") > 0.5).sort("ticker")
        if len(found) * 2 >= max(len(tickers), 1) or (found["alike"] >= _SURE_BARS).any():
            raise _refusal(found["ticker"][0], interval)


def _refusal(ticker: str, interval: str) -> UserError:
    return UserError(
        f"Its bars for {ticker} are {interval}, or a run of them is, and each would pass for one "
        "day's. Export daily bars."
    )


def _check_one_a_day(bars: pl.DataFrame) -> None:
    """A session that is repeated now and then is a correction, and the later row counts."""
    sessions = bars.n_unique(KEY)
    closes, times = (bars.n_unique([*KEY, name]) - sessions for name in ("close", "stamp"))
    if closes >= max(3, sessions // 2) or times * 2 > sessions:
        raise UserError(
            "It has several bars for one ticker and day. Give intraday bars their time of day, or "
            "if it holds several tickers, name their column with --map ticker=COLUMN."
        )
