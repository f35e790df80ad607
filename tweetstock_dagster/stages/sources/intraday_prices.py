"""Each ticker's intraday bars as one series, from every file that holds them."""

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import TICKER
from tweetstock_dagster.lake.contract import UTC, Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import intraday
from tweetstock_dagster.sources.ledger import selections
from tweetstock_dagster.stages.sources.prices import LEVEL_COLUMNS, VOLUME, files_by_ticker

INTRADAY_PRICES = Contract(
    "intraday_prices",
    "One row per ticker and bar of one minute to one hour, extended hours too. No two of a "
    "ticker's bars overlap. Prices are as the files have them.",
    (
        TICKER,
        Column("starts_at", UTC, "When the bar began.", required=True),
        Column("ends_at", UTC, "When it ended, and so became known.", required=True),
        *LEVEL_COLUMNS,
        VOLUME,
    ),
    key=("ticker", "starts_at"),
)


def compute(lake: Lake, scope: Scope) -> Output:
    bars = intraday.merge(selections.prices(lake, scope.keys, kind="intraday"))
    return Output({INTRADAY_PRICES.name: bars})


STAGE = Stage(
    name="intraday_prices",
    step="features",
    compute=compute,
    tables=(INTRADAY_PRICES,),
    deps=("ingested_files",),
    ingested=lambda lake: [files_by_ticker(lake, "intraday")],
    partitioning="ticker",
)
