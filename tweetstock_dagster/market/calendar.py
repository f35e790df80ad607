"""Trading sessions and their cutoffs."""

from calendar import monthrange
from datetime import date, datetime, timedelta
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.settings.features import MarketSettings

LONGEST_CLOSURE = timedelta(days=45)
_FIRST_YEAR = 2010


class _Calendar(NamedTuple):
    """The closes from `start` on, and the exchange's time zone."""

    closes: pl.DataFrame
    start: date
    zone: str


def sessions(market: MarketSettings, first: date, last: date) -> pl.DataFrame:
    """`session`, `opens_at`, `closes_at` and `cutoff` from one day to another, early closes too.

    Days that the calendar does not reach have no rows: `shortfall` tells those from holidays.
    """
    closes = _around(market, first, last).closes
    return closes.filter(pl.col("session").is_between(first, last)).with_columns(
        cutoff=pl.col("closes_at") - timedelta(minutes=market.minutes_before_close)
    )


def shortfall(market: MarketSettings, first: date, last: date) -> str | None:
    """What to tell the user if the calendar does not reach from one day to another."""
    known = _around(market, first, last)
    end = known.closes["session"][-1]
    if last > end:
        return (
            f"The calendar of {market.exchange} ends with the session of {end}. Get a longer one "
            "with `pip install --upgrade exchange-calendars`."
        )
    if first < known.start:
        return (
            f"The calendar of {market.exchange} begins on {known.start}. Take in only what is "
            "later, or set market.exchange to one with the same hours and a longer calendar."
        )
    return None


@cache
def edition() -> str:
    """A newer release of the calendars can add years, and correct holidays."""
    return version("exchange-calendars")


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def zone(market: MarketSettings) -> str:
    return _around(market, date.today(), date.today()).zone


def usual_close(market: MarketSettings) -> datetime:
    """A recent close at the usual hour, in the exchange's time zone."""
    closes, _, zone = _around(market, date.today(), date.today())
    recent: list[datetime] = closes["closes_at"].tail(250).dt.convert_time_zone(zone).to_list()
    return max(recent, key=datetime.time)


def assign_sessions(posts: pl.DataFrame, calendar: pl.DataFrame) -> pl.DataFrame:
    """Adds the first session whose cutoff is at or after each post's `created_at`.

    Where a session closes at midnight UTC, that instant opens the next one. So no session has a
    post of a later day, which the planner relies on.
    """
    day_end = (pl.col("session") + timedelta(days=1)).cast(UTC) - timedelta(microseconds=1)
    ends = calendar.select(pl.min_horizontal("cutoff", day_end)).to_series()
    position = ends.search_sorted(posts["created_at"], side="left")
    return posts.with_columns(
        calendar[column].gather(position, null_on_oob=True) for column in ("session", "cutoff")
    )


def _around(market: MarketSettings, first: date, last: date) -> _Calendar:
    """Building a calendar is slow and barely depends on its length, so nearby calls share one."""
    last_year = max(last, date.today()).year + 1
    return _calendar(market.exchange, min(first.year, _FIRST_YEAR), last_year)


@cache
def _calendar(exchange: str, first_year: int, last_year: int) -> _Calendar:
    from exchange_calendars import calendar_utils, errors

    dispatcher = calendar_utils.global_calendar_dispatcher
    start, end = date(first_year, 1, 1), date(last_year, 12, 31)
    try:
        try:
            calendar = dispatcher.get_calendar(exchange, start=start, end=end)
        except ValueError:
            # Some exchanges' holidays are known for a few years only.
            kind = type(dispatcher.get_calendar(exchange))
            start = max(start, kind.bound_min().date()) if kind.bound_min() else start
            end = min(end, kind.bound_max().date()) if kind.bound_max() else end
            calendar = dispatcher.get_calendar(exchange, start=start, end=end)
    except errors.InvalidCalendarName:
        raise UserError(
            f"market.exchange is {exchange!r}, which exchange_calendars does not know. "
            "Use a code such as XNYS, XLON or XTKS."
        ) from None
    closes = pl.DataFrame(
        {
            "session": pl.Series(calendar.sessions.to_numpy()).cast(pl.Date),
            "opens_at": pl.Series(calendar.opens).cast(UTC),
            "closes_at": pl.Series(calendar.closes).cast(UTC),
        }
    )
    return _Calendar(closes, start, str(calendar.tz))
