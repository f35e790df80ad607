"""Each ticker's bars as one series, from every file that holds them."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import KEY, LEVELS, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.rule import Rule, never
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import prices
from tweetstock_dagster.market.calendar import sessions
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.market.splits import RANGE_TOLERANCE
from tweetstock_dagster.sources.ledger import selections, staging
from tweetstock_dagster.stages.freshness import ENDED_DAYS, is_stale

STALE_PRICE_DAYS = 5
_BAR = (*LEVELS, "adj_close", "volume")
_OUTSIDE_RANGE = pl.any_horizontal(
    pl.col("open", "close") > pl.col("high") * (1 + RANGE_TOLERANCE),
    pl.col("open", "close") < pl.col("low") * (1 - RANGE_TOLERANCE),
)


def _follows_a_gap(lake: Lake, prices: pl.DataFrame) -> pl.Expr:
    first, last = prices.select(first=pl.min("session"), last=pl.max("session")).row(0)
    if first is None:
        return pl.lit(False)
    calendar = pl.lit(sessions(lake.settings.market, first, last)["session"])
    previous = pl.col("session").shift().over("ticker", order_by="session")
    skipped = calendar.search_sorted(pl.col("session"), "left").cast(pl.Int64) - (
        calendar.search_sorted(previous, "right").cast(pl.Int64)
    )
    return previous.is_not_null() & (skipped > 0)


def _missing_bars(lake: Lake, prices: pl.DataFrame) -> pl.DataFrame:
    first, last = pl.min("session"), pl.max("session")
    calendar = sessions(lake.settings.market, *prices.select(first=first, last=last).row(0))
    spans = prices.group_by("ticker").agg(first=first, last=last)
    days = spans.select("ticker", session=pl.date_ranges("first", "last")).explode("session")
    return days.join(calendar, "session", "semi").join(prices, KEY, "anti").sort(KEY)


def _prices_stopped(lake: Lake, prices: pl.DataFrame) -> pl.Expr:
    is_last = pl.col("session") == pl.max("session").over("ticker")
    return is_last & is_stale(lake, pl.col("session"), STALE_PRICE_DAYS)


RULES = (
    Rule(
        "possible_prices",
        "Every bar could be real. Any other is left out: see `rejected_rows`.",
        (never("impossible price", impossible().is_not_null(), *_BAR),),
        quarantine=True,
    ),
    Rule(
        "within_day_range",
        f"The open and close are within {RANGE_TOLERANCE:.0%} of the low to the high.",
        (never("open or close is outside the day's range", _OUTSIDE_RANGE, *LEVELS),),
    ),
    Rule(
        "no_missing_sessions",
        "Each ticker has a bar for every session from its first to its last.",
        (replace(never("no bar for this session", _follows_a_gap), absent_rows=_missing_bars),),
    ),
    Rule(
        "no_suspected_splits",
        "No jump in price looks like a split that was not adjusted for.",
        (never("suspected split", pl.col("break_reason") == "suspected_split", "adj_close"),),
    ),
    Rule(
        "fresh_prices",
        f"No ticker's prices stopped {STALE_PRICE_DAYS + 1} to {ENDED_DAYS} days ago.",
        (never("last bar of a stale feed", _prices_stopped),),
        timely=True,
    ),
)

LEVEL_COLUMNS = (
    Column("open", pl.Float64, "The opening price.", low=0),
    Column("high", pl.Float64, "The highest price.", low=0),
    Column("low", pl.Float64, "The lowest price.", low=0),
    Column("close", pl.Float64, "The closing price.", required=True, low=0),
)
VOLUME = Column("volume", pl.Int64, "Shares traded.", low=0)

PRICES = Contract(
    "prices",
    "One row per ticker and session.",
    (
        TICKER,
        SESSION,
        *LEVEL_COLUMNS,
        Column("adj_close", pl.Float64, "The close, adjusted for splits and dividends.", True, 0),
        VOLUME,
        Column(
            "break_reason",
            pl.String,
            "Why the return from the bar before is unknown. No feature or label crosses a break.",
            values=("suspected_split", "new_basis"),
        ),
    ),
    key=("ticker", "session"),
    rules=RULES,
)

PRICE_DISAGREEMENTS = Contract(
    "price_disagreements",
    "One row per value of a bar that another file overruled, with both as the files have them.",
    (
        TICKER,
        SESSION,
        Column("field", pl.String, "The column of `prices`.", required=True, values=_BAR),
        Column("value", pl.Float64, "The value in the file whose bar counts."),
        Column("file", pl.String, "That file, which is the one ingested later.", required=True),
        Column("other_value", pl.Float64, "The value that does not count.", required=True),
        Column("other_file", pl.String, "The file that has it.", required=True),
    ),
)


def compute(lake: Lake, scope: Scope) -> Output:
    bars = prices.merge(selections.prices(lake, scope.keys), selections.splits(lake))
    tables = {PRICES.name: bars, PRICE_DISAGREEMENTS.name: prices.disagreements(bars)}
    return Output(tables, {"breaks": bars["break_reason"].count()})


def files_by_ticker(lake: Lake, kind: staging.Kind) -> pl.DataFrame:
    files = staging.ledger(lake).filter(pl.col(kind) > 0)
    # With the batch, because a version that is saved back comes first again.
    readings = files.select(content=stamps.hashed("file_id", "batch"), key="price_tickers")
    return readings.explode("key")


def _ingested(lake: Lake) -> Iterator[pl.DataFrame]:
    yield files_by_ticker(lake, "prices")
    lists = staging.ledger(lake).filter(pl.col("splits") > 0)
    yield lists.select(content=stamps.hashed("file_id", "batch"))


STAGE = Stage(
    name="prices",
    step="features",
    compute=compute,
    tables=(PRICES, PRICE_DISAGREEMENTS),
    deps=("ingested_files",),
    ingested=_ingested,
    inputs=lambda lake: lake.settings.market.exchange,  # Its checks use the calendar.
    partitioning="ticker",
)
