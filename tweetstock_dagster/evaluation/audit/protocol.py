"""What the audits of both papers share, so that a protocol is all that differs between rows."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation import metrics
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.models.validation import require_both_classes
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training import folds

TARGET = "direction_1d"

# Fits on its first argument's rows, and returns a probability for each row of its second.
Forecaster = Callable[..., np.ndarray]


def holdout(forecaster: Forecaster, train: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    """The test rows' forecasts and outcomes, beside the training rows' majority."""
    require_both_classes(train[TARGET].to_numpy(), "rows")
    return test.select(
        "ticker",
        "session",
        outcome=TARGET,
        probability=pl.Series(forecaster(train, test) if len(test) else [], dtype=pl.Float64),
        majority=pl.lit(train[TARGET].mean()),
    )


def walk_forward(forecaster: Forecaster, rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """`holdout` on the pipeline's own folds, with one forecast for each ticker and session."""
    *tests, _ = folds.split(rows, TARGET, settings)
    tested = pl.concat(holdout(forecaster, f.train(rows, TARGET), f.test(rows)) for f in tests)
    return tested.group_by("session", "ticker", maintain_order=True).mean()


def record(tested: pl.DataFrame, settings: Settings, **about: object) -> Record:
    """A row of `leakage_audit`."""
    majority_right = (tested["majority"] >= metrics.THRESHOLD) == (tested["outcome"] == 1)
    return metrics.summary(tested, "probability", settings.evaluation) | {
        **about,
        "tickers": tested["ticker"].n_unique(),
        "majority_accuracy": majority_right.mean(),
    }
