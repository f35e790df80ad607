"""Signals of known size, planted in the lake's own rows, to show what a verdict can detect."""

import numpy as np
import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.evaluation import SKILL, TOO_LITTLE
from tweetstock_dagster.evaluation.audit.protocol import TARGET
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.verdicts import judge, planned
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import inputs
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training import walk_forward

MODEL = "glm"
ACCURACIES = (0.5, 0.52, 0.55, 0.6, 0.7)
TRIALS = 5


def study(lake: Lake, rows: pl.DataFrame) -> list[Record]:
    settings = lake.settings.override({"models": {"features": (), "per_ticker": False}})
    random = np.random.default_rng(settings.evaluation.seed)
    records = []
    for accuracy in ACCURACIES:
        found = [_judged(plant(rows, accuracy, random), settings) for _ in range(TRIALS)]
        trials = pl.DataFrame(found)
        figures = trials.select(
            pl.col("rows").first(),
            pl.col("accuracy", "auc").mean(),
            detected=(pl.col("verdict") == SKILL).sum(),
        )
        about = {"planted_accuracy": accuracy, "model": MODEL, "trials": TRIALS}
        records.append(about | figures.row(0, named=True))
    return records


def plant(rows: pl.DataFrame, accuracy: float, random: np.random.Generator) -> pl.DataFrame:
    """Replaces all that the posts say with one score, right with probability `accuracy`.

    Only sessions with posts get it, so the lake's gaps and prices count as they do in a real run.
    """
    from_posts = set(inputs.flat_columns("posts")) - set(inputs.flat_columns("prices"))
    right = pl.Series(random.random(rows.height) < accuracy)
    points_up = (pl.col(TARGET) == 1) == right
    return rows.with_columns(pl.lit(None, pl.Float64).alias(c) for c in from_posts).with_columns(
        sswn_mean=pl.when(pl.col("post_count") > 0).then(2 * points_up.cast(pl.Float64) - 1)
    )


def _judged(rows: pl.DataFrame, settings: Settings) -> Record:
    """The model's row of `evaluations`, under the correction that a real run gets."""
    forecasts = walk_forward.predict(rows, MODEL, TARGET, settings).with_columns(
        model=pl.lit(MODEL), target=pl.lit(TARGET), features=pl.lit("posts")
    )
    outcomes = rows.select(*KEY, TARGET, f"past_{TARGET}", "forward_return_1d")
    verdicts = judge(forecasts, outcomes, settings.evaluation, planned(settings)).verdicts
    (row,) = (row for row in verdicts if (row["model"], row["target"]) == (MODEL, TARGET))
    if row["verdict"] == TOO_LITTLE:
        raise TooLittleData(row["reason"])
    return row
