"""Runs a shipped incremental model for some days at a time, on the part of its inputs in reach."""

from datetime import date
from itertools import pairwise

import polars as pl

from tweetstock_dagster.lake import duck
from tweetstock_dagster.lake.contract import time_column
from tweetstock_dagster.lake.sql_models import Query, lineage, load_queries
from tweetstock_dagster.lake.store import Lake

# These are read whole, so that a query can count sessions.
CALENDARS = ("sessions", "stg_sessions")
# A span is as many months as have about this many values in the inputs, which bounds memory.
SPAN_VALUES = 10_000_000
# Posts are only added up, so they need less of it.
_WEIGHTS = {"session_tweets": 0.1}


def run(lake: Lake, model: Query, days: duck.Days) -> pl.DataFrame:
    assert model.window
    first, end = days
    start = first and back(lake, model, first, model.window.lookback)
    stop = end and _ahead(lake, end, model.window.lookahead)
    cuts = {table: (start, stop) for table in model.reads if table not in CALENDARS}
    return duck.run_model(lake, model, cuts | {model.name: days})


def divide(lake: Lake, model: Query, inputs: pl.DataFrame, since: date | None) -> list[duck.Days]:
    """The spans from a day on. `inputs` has the `rows` of each `table` and `day`."""
    widths = {
        table: len(lake.scan(table).collect_schema()) * _WEIGHTS.get(table, 1.0)
        for table in model.reads
        if table not in CALENDARS
    }
    values = pl.col("rows") * pl.col("table").replace_strict(widths, default=0.0)
    months = (
        inputs.filter(pl.col("day") > (since or date.min))
        .group_by(month=pl.col("day").dt.truncate("1mo"))
        .agg(values.sum())
        .sort("month")
    )
    starts, total = [], 0
    for month, size in months.iter_rows():
        if total and total + size > SPAN_VALUES:
            starts.append(month)
            total = 0
        total += size
    return list(pairwise([since, *starts, None]))


def back(lake: Lake, model: Query, day: date, count: int) -> date | None:
    """The day so many sessions earlier, or None if that is the beginning.

    A session in which a ticker has no bar does not count for it, as `lag()` would skip it.
    """
    # A session's posts begin on the day of the session before.
    times = {time_column(lake.scan(table).collect_schema()) for table in model.reads}
    margin = int(bool((times | set(model.contract.key)) & {"day", "hour"}))
    if count + margin == 0:
        return day
    sessions = lake.read("sessions")["session"].sort()
    is_earlier, by_bars = pl.col("session") < day, day
    upstream = lineage(load_queries(lake.root), model.name)
    if count and any("prices" in query.reads for query in upstream):
        bars = lake.scan("prices").select("ticker", "session")
        reached = (
            bars.filter(is_earlier)
            .join(bars.remove(is_earlier), "ticker", "semi")
            .group_by("ticker")
            .agg(pl.col("session").top_k(count).min())
        )
        by_bars = reached.select(pl.min("session")).collect().item() or day
    place = min(sessions.search_sorted(day) - count, sessions.search_sorted(by_bars)) - margin
    return sessions[place] if 0 < place < len(sessions) else None


def _ahead(lake: Lake, day: date, count: int) -> date | None:
    """The day so many sessions later and one more, which has the last posts before `day`."""
    sessions = lake.read("sessions")["session"].sort()
    place = sessions.search_sorted(day) + count + 1
    return sessions[place] if place < len(sessions) else None
