"""The exchange's sessions, over the years that the lake covers."""

from datetime import date

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import CUTOFF, SESSION
from tweetstock_dagster.lake.contract import UTC, Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.sources.ledger.extent import span
from tweetstock_dagster.stages.timing import cutoff_settings

SESSIONS = Contract(
    "sessions",
    "One row per trading session, over the years that the lake has prices or posts for.",
    (
        SESSION,
        Column("opens_at", UTC, "The exchange's open.", required=True),
        Column("closes_at", UTC, "The exchange's close, early closes included.", required=True),
        CUTOFF,
    ),
    key=("session",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    market = lake.settings.market
    daily = lake.scan("prices").select("session")
    intraday = lake.scan("intraday_prices").select(session=pl.col("ends_at").dt.date())
    bars = pl.concat([daily, intraday]).select(first=pl.min("session"), last=pl.max("session"))
    first_bar, last_bar = bars.collect().row(0)
    years = [day.year for day in (first_bar, last_bar, *_post_days(lake)) if day]
    if not years:
        return Output({"sessions": SESSIONS.empty()})
    first, last = date(min(years), 1, 1), date(max(years), 12, 31) + calendar.LONGEST_CLOSURE
    tables = {"sessions": calendar.sessions(market, first, last)}
    if first_bar and (reason := calendar.shortfall(market, first_bar, last_bar)):
        note = f"Some of the bars from {first_bar} to {last_bar} get no features. {reason}"
        return Output(tables, {"note": note})
    return Output(tables)


def _post_days(lake: Lake) -> tuple[date, ...]:
    covered = span(lake)
    return (covered.first, covered.last) if covered else ()


STAGE = Stage(
    name="sessions",
    step="features",
    compute=compute,
    tables=(SESSIONS,),
    deps=("prices", "intraday_prices"),
    inputs=lambda lake: (cutoff_settings(lake), [day.year for day in _post_days(lake)]),
)
