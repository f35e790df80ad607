"""Divides a scope into the pieces that are computed, checked and committed together."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from math import inf

import polars as pl

from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import extent

# Small months are computed together, which saves commits; a larger month is computed alone.
PIECE_POSTS = 130_000
# A month with more is computed some days at a time, which bounds memory.
MOST_POSTS = 200_000


def divide(lake: Lake, stage: Stage, cells: pl.DataFrame) -> Iterator[Scope]:
    keys = tuple(cells["key"].unique().sort())
    if stage.key_column == "model":
        yield from (Scope((key,)) for key in keys)
    elif not stage.dated:
        yield Scope(keys)
    else:
        days: list[date] = []
        posts = 0.0
        for run, size in _runs(lake, stage, cells["day"].unique().sort()):
            if days and posts + size > PIECE_POSTS:
                yield Scope(keys, days[0], days[-1])
                days, posts = [], 0
            days += run
            posts += size
        if days:
            yield Scope(keys, days[0], days[-1])


def _runs(lake: Lake, stage: Stage, days: pl.Series) -> Iterator[tuple[list[date], float]]:
    """The days of each month, or of each share of a large one, with about how many posts."""
    sizes = extent.posts_by_day(lake)
    # With a longer reach, each share would mostly read the days before it.
    most = MOST_POSTS if stage.reach(lake) <= 31 else inf
    for _, month in groupby(days, lambda day: day.replace(day=1)):
        run: list[date] = []
        posts = 0.0
        for day in month:
            if run and posts + sizes.get(day, 0) > most:
                yield run, posts
                run, posts = [], 0
            run.append(day)
            posts += sizes.get(day, 0)
        yield run, posts
