"""Verdicts on walk-forward forecasts, corrected for the number of models and targets."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_curve

from tweetstock_dagster.evaluation import NO_EVIDENCE, SKILL, TOO_LITTLE, metrics
from tweetstock_dagster.evaluation.baselines import with_baselines
from tweetstock_dagster.evaluation.bootstrap import holm
from tweetstock_dagster.evaluation.comparison import Comparison, compare
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.models import horizon

ROC_STEPS = 50


def planned(settings: Settings) -> list[tuple[str, str]]:
    """Every configured model and target."""
    return list(product(settings.models.names, settings.models.targets))


class Findings(NamedTuple):
    """A record for each model and target, and those of its rivals, tickers and ROC curve."""

    verdicts: list[Record]
    forecasters: list[Record]
    tickers: list[Record]
    curves: list[Record]


def judge(
    forecasts: pl.DataFrame,
    outcomes: pl.DataFrame,
    settings: EvaluationSettings,
    expected: Iterable[tuple[str, str]] = (),
) -> Findings:
    """Judges rows shaped like `fold_predictions`.

    Holm's family is every model and target that is `expected` or forecast, so training one at a
    time makes no verdict easier.
    """
    groups = forecasts.partition_by("model", "target", as_dict=True)
    family = sorted({*expected, *groups})
    comparisons, forecasters, tickers, curves = [], [], [], []
    for model, target in family:
        rows = _side_by_side(groups.get((model, target), forecasts.clear()))
        if not rows.is_empty():
            rows = with_baselines(rows, outcomes, target)
        comparison = compare(rows, horizon(target), len(family), settings)
        names = {"model": model, "target": target}
        comparison.summary |= names
        comparisons.append(comparison)
        if not rows.is_empty():
            forecasters += [names | record for record in comparison.forecasters]
            tickers += [names | record for record in _by_ticker(rows)]
            curves += [names | record for record in _roc_curve(rows)]
    return Findings(_verdicts(comparisons, settings.alpha), forecasters, tickers, curves)


def _side_by_side(forecasts: pl.DataFrame) -> pl.DataFrame:
    """The rows of the model proper, with a column of probabilities for each set of features."""
    rows = forecasts.filter(features="posts").select(*KEY, "fold", posts="probability")
    for name in ("prices", "swn"):
        rival = forecasts.filter(features=name).select(*KEY, pl.col("probability").alias(name))
        rows = rows.join(rival, KEY, "left")
    return rows


def _verdicts(comparisons: list[Comparison], alpha: float) -> list[Record]:
    records = [comparison.summary for comparison in comparisons]
    p_values = pl.DataFrame(records, dict.fromkeys(("p_value", "p_value_vs_prices"), pl.Float64))
    corrected = p_values.fill_nan(None).select(
        p_holm=holm("p_value", pl.len()),
        p_holm_vs_prices=holm("p_value_vs_prices", pl.len()),
        hypotheses=pl.len(),
    )
    records = [row | more for row, more in zip(records, corrected.to_dicts(), strict=True)]
    for row, comparison in zip(records, comparisons, strict=True):
        row["verdict"] = _verdict(row["p_holm"], alpha, row, "baseline_accuracy")
        row["verdict_vs_prices"] = _verdict(row["p_holm_vs_prices"], alpha, row, "prices_accuracy")
        row["reason"] = comparison.shortfall or _reason(row, alpha)
    return records


def _verdict(p_holm: float | None, alpha: float, row: Record, rival_accuracy: str) -> str:
    """Skill is a significantly better ranking, with calls that are right at least as often."""
    if p_holm is None:
        return TOO_LITTLE
    return SKILL if p_holm <= alpha and row["accuracy"] >= row[rival_accuracy] else NO_EVIDENCE


def _reason(row: Record, alpha: float) -> str:
    auc = f"Its AUC is {row['auc']:.3f}, and the best naive baseline's {row['baseline_auc']:.3f}"
    calls = f"right {row['accuracy']:.1%} of the time, against {row['baseline_accuracy']:.1%}"
    if row["p_holm"] > alpha:
        return (
            f"{auc}: no gain beyond luck. A true gain of {row['detectable_gain']:.3f} "
            "would most likely have shown."
        )
    link = "and it is" if row["verdict"] == SKILL else "but its calls at 0.5 are only"
    return f"{auc}: more than luck explains, {link} {calls}."


def _by_ticker(rows: pl.DataFrame) -> list[Record]:
    def scores(forecast: str) -> dict[str, np.ndarray]:
        cells = rows.select("ticker", **metrics.confusion(pl.col(forecast)))
        counts = cells.group_by("ticker").sum().sort("ticker").drop("ticker")
        return metrics.call_scores(*counts.to_numpy().astype(float).T)

    table = rows.group_by("ticker").len("rows").sort("ticker")
    return table.with_columns(
        **scores("posts"), base_rate_accuracy=scores("base_rate")["accuracy"]
    ).to_dicts()


def _roc_curve(rows: pl.DataFrame) -> list[Record]:
    if rows["outcome"].n_unique() < 2:
        return []
    false_rates, true_rates, _ = roc_curve(rows["outcome"], rows["posts"])
    grid = np.arange(ROC_STEPS + 1) / ROC_STEPS
    return pl.DataFrame(
        {
            "false_positive_rate": grid,
            "true_positive_rate": np.interp(grid, false_rates, true_rates),
        }
    ).to_dicts()
