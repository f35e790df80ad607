"""Which session a post belongs to, for the stages that count by session."""

from datetime import date, timedelta

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.sources.ledger.extent import span


def posts_of_sessions(lake: Lake, first: date, last: date, columns: list[str]) -> pl.DataFrame:
    """The posts that belong to the sessions from one day to another, with their session."""
    covered = span(lake)
    if covered and covered.problem:
        raise UserError(covered.problem)
    earliest = first - timedelta(longest_gap(lake))
    posts = lake.between("raw_tweets", earliest, last).select(columns).collect()
    days = calendar.sessions(lake.settings.market, earliest, last)
    return calendar.assign_sessions(posts, days).filter(pl.col("session") >= first)


def longest_gap(lake: Lake) -> int:
    covered = span(lake)
    return covered.longest_gap if covered else 0


def cutoff_settings(lake: Lake) -> object:
    market = lake.settings.market
    return market.exchange, market.minutes_before_close, calendar.edition()
