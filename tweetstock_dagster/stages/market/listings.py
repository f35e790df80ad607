"""The tracked tickers, and which of them trade elsewhere."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.symbols import trades_elsewhere
from tweetstock_dagster.market.weekends import weekend_traders
from tweetstock_dagster.sources.ledger.extent import tracked

LISTINGS = Contract(
    "listings",
    "One row per tracked ticker.",
    (
        TICKER,
        Column(
            "is_foreign",
            pl.Boolean,
            "Its suffix names an exchange that closes at another hour than the lake's, or it "
            "trades on that exchange's weekends. Its close is then not the session's, so it gets "
            "no price features or labels.",
            required=True,
        ),
    ),
    key=("ticker",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    exchange = lake.settings.market.exchange
    tickers = pl.DataFrame({"ticker": tracked(lake)}, {"ticker": pl.String})
    bars = lake.read("prices", ["ticker", "session", "close"])
    at_weekends = pl.col("ticker").is_in(weekend_traders(bars, lake.read("sessions")["session"]))
    elsewhere = trades_elsewhere(pl.col("ticker"), exchange)
    reasons = {
        f"their sessions do not end with {exchange}'s": elsewhere,
        f"they trade at weekends, when {exchange} is shut": at_weekends & ~elsewhere,
    }
    notes = [
        f"No price features or labels for {names}: {reason}."
        for reason, applies in reasons.items()
        if (names := ", ".join(tickers.filter(applies)["ticker"]))
    ]
    advice = 'Give them a lake of their own, and set its market.exchange ("24/7" for coins).'
    rows = tickers.with_columns(is_foreign=elsewhere | at_weekends)
    return Output({"listings": rows}, {"note": " ".join([*notes, advice])} if notes else {})


STAGE = Stage(
    name="listings",
    step="features",
    compute=compute,
    tables=(LISTINGS,),
    deps=("prices", "sessions"),
    inputs=lambda lake: (lake.settings.market.exchange, tracked(lake)),
)
