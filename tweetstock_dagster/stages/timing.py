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
    earliest = first_post_day(lake, first)
    posts = lake.between("raw_tweets", earliest, last).select(columns).collect()
    days = calendar.sessions(lake.settings.market, earliest, last)
    return calendar.assign_sessions(posts, days).filter(pl.col("session") >= first)


def first_post_day(lake: Lake, day: date) -> date:
    """The day on which the posts of the sessions from `day` on begin."""
    reach = day - timedelta(longest_gap(lake))
    before = calendar.sessions(lake.settings.market, reach, day).filter(pl.col("session") < day)
    ended = before.select(pl.min_horizontal("session", pl.col("cutoff").dt.date()).max()).item()
    return max(ended or reach, reach)


def longest_gap(lake: Lake) -> int:
    covered = span(lake)
    return covered.longest_gap if covered else 0


def cutoff_settings(lake: Lake) -> object:
    market = lake.settings.market
    return market.exchange, market.minutes_before_close, calendar.edition()
