"""Which series trade on the days of the week when the exchange is shut."""

import polars as pl

# Fewer weekends in a row are taken for a vendor's stray bars.
WEEKENDS_IN_A_ROW = 4

_DAY = pl.col("session")
# By the year, because some exchanges have moved their weekend.
_DAY_OF_WEEK = {"year": _DAY.dt.year(), "weekday": _DAY.dt.weekday()}


def weekend_traders(bars: pl.DataFrame, sessions: pl.Series) -> list[str]:
    """The tickers with bars on several weekends in a row, or on every one of a shorter series.

    `bars` has `ticker`, `session` and `close`. `sessions` are the exchange's, for whole years.
    """
    days = bars.select(_DAY.unique()).with_columns(**_DAY_OF_WEEK)
    weekend = days.join(_shut_weekdays(sessions), on=list(_DAY_OF_WEEK), how="semi")["session"]
    bars = bars.with_columns(at_weekend=_DAY.is_in(weekend.implode()))
    suspects = bars.filter(pl.col("at_weekend").sum().over("ticker") > 1).sort("ticker", "session")
    return [
        series["ticker"][0]
        for series in suspects.partition_by("ticker")
        if _is_regular(series) and not _is_padded(series)
    ]


def _shut_weekdays(sessions: pl.Series) -> pl.DataFrame:
    """Each year's days of the week that have under half the sessions of its fullest."""
    counts = sessions.to_frame().select(**_DAY_OF_WEEK).group_by("year", "weekday").len()
    weekdays = pl.select(weekday=pl.int_range(1, 8, dtype=pl.Int8))
    usual = counts.filter(2 * pl.col("len") >= pl.max("len").over("year"))
    every = counts.select("year").unique().join(weekdays, how="cross")
    return every.join(usual, on=list(_DAY_OF_WEEK), how="anti")


def _is_regular(series: pl.DataFrame) -> bool:
    week = _DAY.dt.truncate("1w").cast(pl.Int32) // 7
    weeks = series.filter("at_weekend").select(week.unique(maintain_order=True))
    in_a_row = weeks.select((_DAY - pl.row_index()).rle().struct.field("len").max()).item()
    # The last week may end before its weekend.
    spanned = series.select(week.max() - week.min()).item()
    return bool(in_a_row >= min(WEEKENDS_IN_A_ROW, spanned))


def _is_padded(series: pl.DataFrame) -> bool:
    """Whether a price that moves on most days only repeats at weekends, as after a forward fill."""
    moves = series.select("at_weekend", moved=pl.col("close").diff() != 0).drop_nulls()
    weekends, weekdays = moves.filter("at_weekend")["moved"], moves.remove("at_weekend")["moved"]
    return not weekends.any() and 2 * weekdays.sum() > len(weekdays)
