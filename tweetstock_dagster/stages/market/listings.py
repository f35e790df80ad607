"""The tracked tickers, and which of them trade elsewhere."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.symbols import trades_elsewhere
from tweetstock_dagster.sources.ledger.extent import tracked

LISTINGS = Contract(
    "listings",
    "One row per tracked ticker.",
    (
        TICKER,
        Column(
            "is_foreign",
            pl.Boolean,
            "Its suffix names an exchange that closes at another hour than the lake's. Posts could "
            "then follow its close, so it gets no price features or labels.",
            required=True,
        ),
    ),
    key=("ticker",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    exchange = lake.settings.market.exchange
    tickers = pl.DataFrame({"ticker": tracked(lake)}, {"ticker": pl.String})
    rows = tickers.with_columns(is_foreign=trades_elsewhere(pl.col("ticker"), exchange))
    foreign = ", ".join(rows.filter("is_foreign")["ticker"])
    note = (
        f"No price features or labels for {foreign}: their sessions do not end with {exchange}'s. "
        "Give them a lake of their own, and set its market.exchange."
    )
    return Output({"listings": rows}, {"note": note} if foreign else {})


STAGE = Stage(
    name="listings",
    step="features",
    compute=compute,
    tables=(LISTINGS,),
    deps=("prices",),
    inputs=lambda lake: (lake.settings.market.exchange, tracked(lake)),
)
