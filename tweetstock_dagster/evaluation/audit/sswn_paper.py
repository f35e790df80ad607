"""The SSWN paper's leak: its ELM predicts a close from the same day's open, high and low."""

from functools import partial

import numpy as np
import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.evaluation.audit import protocol
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.lake.columns import KEY, LAGS
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import inputs
from tweetstock_dagster.models.elm import ELMRegressor
from tweetstock_dagster.training.dataset import USABLE

PUBLISHED_ACCURACY = 0.8606
HIDDEN_UNITS = 20
MODEL = f"ELM of {HIDDEN_UNITS} units"
TRAIN_SHARE = 0.7
BAR = ("open", "high", "low")
SENTIMENT = [f"sswn_mean{lag}" for lag in LAGS]


def study(lake: Lake, rows: pl.DataFrame) -> list[Record]:
    """The same ELM on the bar of the day that it forecasts, and on the bar of the day before."""
    settings = lake.settings
    next_bars = (
        lake.read("price_features")
        .sort(KEY)
        .select(*KEY, *(_move(p).shift(-1).over("ticker").alias(f"next_{p}") for p in BAR))
    )
    rows = (
        rows.filter(USABLE)
        .drop_nulls(protocol.TARGET)
        .join(next_bars, KEY, "left", maintain_order="left")
        .with_columns(_move(price).alias(f"last_{price}") for price in BAR)
    )
    if rows.drop_nulls([f"next_{price}" for price in BAR]).is_empty():
        raise TooLittleData("It needs sessions whose prices have an open, a high and a low.")
    early = pl.col("session").rank("dense") <= TRAIN_SHARE * pl.col("session").n_unique()
    records = []
    for variant, posts in (("real", SENTIMENT), ("no_posts", [])):
        honest, leaky = (
            partial(_call, [*(f"{day}_{p}" for p in BAR), *posts], settings.evaluation.seed)
            for day in ("last", "next")
        )
        using = "with three sessions of sentiment" if posts else "with no posts"
        row = partial(
            protocol.record, settings=settings, paper="sswn", variant=variant, model=MODEL
        )
        records += [
            row(
                protocol.walk_forward(honest, rows, settings),
                protocol="walk_forward",
                description=f"The close from the day before's open, high and low, {using}.",
            ),
            row(
                protocol.holdout(leaky, rows.filter(early), rows.filter(~early)),
                protocol="paper",
                description=f"The close from the same day's open, high and low, {using}.",
                published_accuracy=PUBLISHED_ACCURACY if posts else None,
            ),
        ]
    return records


def _move(price: str) -> pl.Expr:
    """A price relative to the close before, which lets tickers share one fit."""
    return (1 + pl.col(f"{price}_ratio")) * (1 + pl.col("return_1d")) - 1


def _call(columns: list[str], seed: int, train: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
    """1 where the predicted close is above the last one."""
    elm = inputs.on_columns(columns, ELMRegressor(HIDDEN_UNITS, alpha=0, random_state=seed))
    return (elm.fit(train, train["forward_return_1d"].to_numpy()).predict(test) > 0).astype(float)
