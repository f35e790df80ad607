"""Scores of probabilities against outcomes.

Each is a function of sums over rows, so one matrix product gives all its bootstrap draws.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation.bootstrap import DateBootstrap
from tweetstock_dagster.settings.evaluation import EvaluationSettings

THRESHOLD = 0.5
MIN_RANKED = 3
SIGNED = ("mcc", "rank_ic")
# A rule of thumb: the published figures that the audit quotes for StockNet are under 59% accuracy.
PLAUSIBLE_AUC = 0.6

Record = dict[str, Any]


def confusion(probability: pl.Expr) -> dict[str, pl.Expr]:
    """Whether a row is in each cell of the confusion matrix."""
    call, up = probability >= THRESHOLD, pl.col("outcome") == 1
    return {
        "true_up": call & up,
        "false_up": call & ~up,
        "false_down": ~call & up,
        "true_down": ~call & ~up,
    }


def call_scores(
    true_up: np.ndarray, false_up: np.ndarray, false_down: np.ndarray, true_down: np.ndarray
) -> dict[str, np.ndarray]:
    """The scores of confusion counts. One that is undefined is 0, as in scikit-learn."""
    called, rose = true_up + false_up, true_up + false_down
    rows = called + false_down + true_down
    spread = np.sqrt(called * rose * (rows - called) * (rows - rose))
    return {
        "accuracy": (true_up + true_down) / rows,
        "mcc": _ratio(true_up * true_down - false_up * false_down, spread, 0).clip(-1, 1),
        "f1": _ratio(2 * true_up, called + rose, 0),
        "precision": _ratio(true_up, called, 0),
        "recall": _ratio(true_up, rose, 0),
    }


def draws(rows: pl.DataFrame, forecast: str, bootstrap: DateBootstrap) -> dict[str, np.ndarray]:
    """Every score of one column. `rows` has `session`, `outcome`, and `move` for the rank IC."""
    probability = pl.col(forecast)
    cells = rows.select(**confusion(probability))
    squared_error = rows.select((probability - pl.col("outcome")) ** 2).to_series()
    scores = call_scores(*map(bootstrap.total, cells)) | {
        "auc": auc(rows, probability, bootstrap),
        "brier": bootstrap.total(squared_error) / bootstrap.total(np.ones(rows.height)),
    }
    if "move" in rows.columns:
        scores["rank_ic"] = rank_ic(rows, probability, bootstrap)
    return scores


def estimates(scores: Mapping[str, np.ndarray], bootstrap: DateBootstrap) -> dict[str, float]:
    """Each score with its interval, as columns."""
    columns: dict[str, float] = {}
    for name, values in scores.items():
        columns |= bootstrap.estimate(name, values, low=-1 if name in SIGNED else 0)
    return columns


def summary(rows: pl.DataFrame, forecast: str, settings: EvaluationSettings) -> Record:
    """The size of a test of next-session forecasts, and its scores with their intervals."""
    bootstrap = DateBootstrap(rows["session"], 1, settings)
    scores = estimates(draws(rows, forecast, bootstrap), bootstrap)
    return {"rows": rows.height, "sessions": bootstrap.dates} | scores


def auc(rows: pl.DataFrame, probability: pl.Expr, bootstrap: DateBootstrap) -> np.ndarray:
    """Exact on the data. Resamples reuse each row's rank in the other class, as DeLong does."""
    others_below = probability.rank() - probability.rank().over("outcome")
    below, up = rows.select(others_below, pl.col("outcome") == 1).to_numpy().T
    ups, downs = bootstrap.total(up), bootstrap.total(1 - up)
    from_ups = _ratio(bootstrap.total(below * up), ups * downs[0])
    from_downs = 1 - _ratio(bootstrap.total(below * (1 - up)), downs * ups[0])
    return from_ups + from_downs - from_ups[0]


def moment_of(rows: pl.DataFrame) -> str:
    """The column that tells moments apart. Only hourly rows carry their `cutoff`."""
    return "cutoff" if "cutoff" in rows.columns else "session"


def rank_ic(rows: pl.DataFrame, probability: pl.Expr, bootstrap: DateBootstrap) -> np.ndarray:
    """Every moment with enough tickers weighs the same. One with no ranking scores 0."""
    correlation = pl.corr(probability, "move", method="spearman").fill_nan(0)
    weight = (pl.len() >= MIN_RANKED) / pl.len()
    moment = moment_of(rows)
    daily = rows.group_by(moment).agg(weighted=weight * correlation, weight=weight)
    shares = rows.select(moment).join(daily, moment, "left", maintain_order="left")
    return _ratio(bootstrap.total(shares["weighted"]), bootstrap.total(shares["weight"]))


def _ratio(top: np.ndarray, bottom: np.ndarray, undefined: float = np.nan) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(top.shape, float(undefined)), where=bottom > 0)
