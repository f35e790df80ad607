"""Whether the stamps of intraday bars are their starts or their ends, and the spans that follow.

Frames have a bar's `ticker`, `at` (its stamp, in UTC), `interval`, `high`, `low` and `volume`.
"""

from datetime import timedelta

import polars as pl

from tweetstock_dagster.market import calendar
from tweetstock_dagster.settings.features import MarketSettings

STAMPS = ("start", "end")
# The first bar of regular trading has at least so many times the volume of the bar before.
OPENING_JUMP = 4
_AT, _INTERVAL, _VOLUME = pl.col("at"), pl.col("interval"), pl.col("volume")
_OPEN, _CLOSE = pl.col("opens_at"), pl.col("closes_at")
_DAY = ("ticker", "opens_at")
IN_REGULAR_HOURS = _AT.is_between(_OPEN, _CLOSE)
_IS_FIRST, _IS_LAST = _AT.min().over(_DAY) == _AT, _AT.max().over(_DAY) == _AT
# Some vendors end the day with a row that is only the closing price.
IS_CLOSING_TICK = (
    (_AT == _CLOSE) & _IS_LAST & pl.coalesce(_VOLUME == 0, pl.col("high") == pl.col("low"), False)
)


def in_sessions(bars: pl.DataFrame, market: MarketSettings) -> pl.DataFrame:
    """In the order of time, with the open and the close of the nearest session."""
    first, last = bars.select(first=_AT.min(), last=_AT.max()).row(0)
    margin = calendar.LONGEST_CLOSURE
    days = calendar.sessions(market, first.date() - margin, last.date() + margin)
    middles = days.select(_OPEN, _CLOSE, at=_OPEN + (_CLOSE - _OPEN) / 2)
    return bars.drop_nulls("at").sort("at").join_asof(middles, on="at", strategy="nearest")


def slips_an_hour(bars: pl.DataFrame) -> bool:
    """Whether some sessions' bars run as the others' do but an hour off, as in a wrong zone."""
    days = bars.group_by(_DAY).agg(lead=(_AT - _OPEN).min(), length=_AT.max() - _AT.min())
    whole = days.filter(pl.col("length") == pl.col("length").mode().max())
    slip = (pl.col("lead") - pl.col("lead").mode().max()).abs()
    return not whole.filter(slip == timedelta(hours=1)).is_empty()


def shown(bars: pl.DataFrame) -> str | None:
    """Which end of its bar a stamp is, if most sessions show the same one."""
    if slips_an_hour(bars):
        return None
    bars = bars.with_columns(is_tick=IS_CLOSING_TICK, pause=_AT.diff().over("ticker"))
    before, after = _VOLUME.filter(_AT <= _OPEN), _VOLUME.filter(_AT > _OPEN)
    days = bars.group_by(_DAY).agg(
        _CLOSE.first(),
        _INTERVAL.first(),
        first=_AT.min(),
        last=_AT.filter(~pl.col("is_tick")).max(),
        # Round the clock, every session has a stamp at each of its ends.
        follows_a_night=(pl.col("pause").first() > _INTERVAL.first()).fill_null(True),
        is_near=(_OPEN - _AT).is_between(timedelta(0), _INTERVAL, closed="left").any(),
        earlier=before.shift().last(),
        at_open=before.last(),
        later=after.first(),
    )
    first, last = pl.col("first"), pl.col("last")
    earlier, at_open, later = pl.col("earlier"), pl.col("at_open"), pl.col("later")
    # Regular hours show it in their first and last stamps.
    runs_from_open = (first > _OPEN - _INTERVAL) & (first <= _OPEN)
    stops_before_close = (last >= _CLOSE - _INTERVAL) & (last < _CLOSE)
    # Stamps from 10:00 to 16:00 could be the starts that a filter on 9:30 to 16:00 has left.
    runs_to_close = (first == _OPEN + _INTERVAL) & (last >= _CLOSE) & (last < _CLOSE + _INTERVAL)
    # Extended hours show it in which bar has the volume of the open.
    is_extended = pl.col("is_near") & earlier.is_not_null()
    jumps_at_open = is_extended & (at_open > OPENING_JUMP * earlier)
    jumps_later = is_extended & (later > OPENING_JUMP * at_open)
    votes = days.select(
        start=pl.col("follows_a_night") & runs_from_open & stops_before_close
        | (jumps_at_open & ~jumps_later),
        end=pl.col("follows_a_night") & runs_to_close | jumps_later,
    )
    return next((name for name in STAMPS if votes[name].sum() * 2 > len(votes)), None)


def with_spans(bars: pl.DataFrame, stamped: str) -> pl.DataFrame:
    """Adds `starts_at` and `ends_at`. A bar's neighbour, the open or the close can cut it short."""
    if stamped == "start":
        start, end = _AT, pl.min_horizontal(_AT + _INTERVAL, _AT.shift(-1).over("ticker"))
    else:
        # The bar that ends with the close is short even where the one before it is missing.
        rest = (_AT - _AT.min().over(_DAY)).dt.total_seconds() % _INTERVAL.dt.total_seconds()
        short = pl.when(_AT == _CLOSE, rest > 0).then(_AT - pl.duration(seconds=rest))
        start, end = pl.max_horizontal(_AT - _INTERVAL, _AT.shift().over("ticker"), short), _AT
    bars = bars.with_columns(starts_at=start, ends_at=end)
    start, end = pl.col("starts_at"), pl.col("ends_at")
    return bars.with_columns(
        starts_at=pl.when(_IS_FIRST, start < _OPEN, end > _OPEN).then(_OPEN).otherwise(start),
        ends_at=pl.when(_IS_LAST, start < _CLOSE, end > _CLOSE).then(_CLOSE).otherwise(end),
    )
