"""Small markets as frames, and forecasts of them."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation.verdicts import judge
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.stages.evidence.evaluations import tables

SETTINGS = EvaluationSettings(draws=300)


def day(number):
    return date(2020, 1, 1) + timedelta(int(number))


def labels(seed=0, tickers=10, sessions=400, drifts=0.05):
    """Labels of returns with a common factor; `drifts` is one for all tickers, or one for each."""
    rng = np.random.default_rng(seed)
    returns = 0.6 * rng.normal(size=(sessions, 1)) + 0.8 * rng.normal(size=(sessions, tickers))
    frame = pl.DataFrame(
        {
            "ticker": np.tile([f"T{n}" for n in range(tickers)], sessions),
            "session": [day(n) for n in range(sessions) for _ in range(tickers)],
            "level": (returns + drifts).cumsum(axis=0).ravel() / 100,
        }
    )
    level = pl.col("level")
    for days in range(1, 8):
        ahead = (level.shift(-days) - level).over("ticker")
        frame = frame.with_columns(
            ahead.alias(f"forward_return_{days}d"),
            (ahead > 0).cast(pl.Int8).alias(f"direction_{days}d"),
            (level.diff(days).over("ticker") > 0).cast(pl.Int8).alias(f"past_direction_{days}d"),
        )
    return frame


def hint(rows, accuracy, seed=1, target="direction_1d"):
    """A probability that points the right way with the given accuracy."""
    right = pl.Series(np.random.default_rng(seed).random(rows.height) < accuracy)
    return pl.when((pl.col(target) == 1) == right).then(0.6).otherwise(0.4)


def forecasts(rows, probability, model="m", target="direction_1d", features="posts"):
    """Rows of `fold_predictions` for the later half of the sessions, in two folds."""
    place = pl.col("session").rank("dense") / pl.col("session").n_unique()
    return rows.select(
        "ticker",
        "session",
        model=pl.lit(model),
        target=pl.lit(target),
        features=pl.lit(features),
        probability=probability,
        fold=(place * 4).ceil().cast(pl.Int64) - 2,
    ).filter(pl.col("fold") > 0)


def judged(made, rows, expected=()):
    """The row of `evaluations` for the model `m`."""
    table = tables(judge(made, rows, SETTINGS, expected))["evaluations"]
    return table.filter(model="m").row(0, named=True)
