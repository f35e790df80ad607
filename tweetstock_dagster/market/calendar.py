"""Trading sessions and their cutoffs."""

from calendar import monthrange
from datetime import date, datetime, timedelta
from functools import cache

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.settings.features import MarketSettings

LONGEST_CLOSURE = timedelta(days=45)
_FIRST_YEAR = 2010


def sessions(market: MarketSettings, first: date, last: date) -> pl.DataFrame:
    """`session`, `closes_at` and `cutoff` from one day to another, early closes included."""
    # Building a calendar is slow and barely depends on its length, so nearby calls share one.
    closes, _ = _calendar(
        market.exchange, min(first.year, _FIRST_YEAR), max(last, date.today()).year + 1
    )
    return closes.filter(pl.col("session").is_between(first, last)).with_columns(
        cutoff=pl.col("closes_at") - timedelta(minutes=market.minutes_before_close)
    )


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def usual_close(market: MarketSettings) -> datetime:
    """A recent close at the usual hour, in the exchange's time zone."""
    closes, zone = _calendar(market.exchange, _FIRST_YEAR, date.today().year + 1)
    recent: list[datetime] = closes["closes_at"].tail(250).dt.convert_time_zone(zone).to_list()
    return max(recent, key=datetime.time)


def assign_sessions(posts: pl.DataFrame, calendar: pl.DataFrame) -> pl.DataFrame:
    """Adds the first session whose cutoff is at or after each post's `created_at`."""
    position = calendar["cutoff"].search_sorted(posts["created_at"], side="left")
    return posts.with_columns(
        calendar[column].gather(position, null_on_oob=True) for column in ("session", "cutoff")
    )


@cache
def _calendar(exchange: str, first_year: int, last_year: int) -> tuple[pl.DataFrame, str]:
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
            "closes_at": pl.Series(calendar.closes).cast(UTC),
        }
    )
    return closes, str(calendar.tz)
