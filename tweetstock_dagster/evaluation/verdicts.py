"""Verdicts on walk-forward forecasts, corrected for the number of models and targets."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_curve

from tweetstock_dagster.evaluation import NO_EVIDENCE, SKILL, TOO_LITTLE, metrics, numbers
from tweetstock_dagster.evaluation.baselines import key_of, with_baselines
from tweetstock_dagster.evaluation.bootstrap import holm
from tweetstock_dagster.evaluation.comparison import Comparison, compare
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.targets import BY_NAME, Target

ROC_STEPS = 50
NO_FORECASTS = "It has no walk-forward forecasts with a known outcome: the lake lacks sessions."


def planned(settings: Settings, has_hours: bool = False) -> list[tuple[str, str]]:
    """Every configured model and target."""
    models = settings.models
    return [
        (name, target) for name in models.names for target in models.targets_of(name, has_hours)
    ]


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
    *,
    hourly: pl.DataFrame | None = None,
    nests_twin: bool = True,
    defined: Mapping[str, Target] = BY_NAME,
) -> Findings:
    """Judges rows shaped like `fold_predictions`.

    Holm's family is every model and target that is `expected` or forecast, so training one at a
    time makes no verdict easier. The `hourly` targets' outcomes have rows of their own.
    `nests_twin` says that a continuous forecast is its twin's plus a correction, as ours are.
    """
    groups = forecasts.partition_by("model", "target", as_dict=True)
    family = sorted({*expected, *groups})
    comparisons, forecasters, tickers, curves = [], [], [], []
    for model, target in family:
        about, made = defined[target], groups.get((model, target), forecasts.clear())
        rows = _side_by_side(made, key_of(target, defined), about.is_continuous)
        if not rows.is_empty():
            known = hourly if hourly is not None and about.moment == "hour" else outcomes
            rows = with_baselines(rows, known, target, defined)
        if rows.is_empty():
            comparison = Comparison({"rows": 0, "sessions": 0}, shortfall=NO_FORECASTS)
        elif about.is_continuous:
            comparison = numbers.compare(rows, about.horizon, settings, nests_twin)
        else:
            comparison = compare(rows, about.horizon, len(family), settings)
        names = {"model": model, "target": target}
        comparison.summary |= names | {"moment": about.moment}
        comparisons.append(comparison)
        forecasters += [names | record for record in comparison.forecasters]
        if not (rows.is_empty() or about.is_continuous):
            tickers += [names | record for record in _by_ticker(rows)]
            curves += [names | record for record in _roc_curve(rows)]
    return Findings(_verdicts(comparisons, settings.alpha), forecasters, tickers, curves)


def _side_by_side(
    forecasts: pl.DataFrame, key: tuple[str, ...], is_continuous: bool
) -> pl.DataFrame:
    """The rows of the model proper, with a column of forecasts for each set of features."""
    if forecasts.is_empty():
        return forecasts
    value = "forecast" if is_continuous else "probability"
    rows = forecasts.filter(features="posts").select(*key, "fold", posts=value)
    for name in ("prices", "swn"):
        rival = forecasts.filter(features=name).select(*key, pl.col(value).alias(name))
        rows = rows.join(rival, key, "left")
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
        score, rivals, reason = "accuracy", ["baseline"], _reason
        if "r2" in row:
            score, rivals, reason = "r2", ["baseline", "prices"], numbers.reason
        row["verdict"] = _verdict(row["p_holm"], alpha, row, score, rivals)
        row["verdict_vs_prices"] = _verdict(row["p_holm_vs_prices"], alpha, row, score, ["prices"])
        row["reason"] = comparison.shortfall or reason(row, alpha)
    return records


def _verdict(p_holm: float | None, alpha: float, row: Record, score: str, rivals: list[str]) -> str:
    """Skill is a significant gain, with a `score` no lower than that of any of the `rivals`."""
    if p_holm is None:
        return TOO_LITTLE
    is_no_worse = all(row[score] >= row.get(f"{rival}_{score}", -np.inf) for rival in rivals)
    is_better = is_no_worse and numbers.is_better_as_it_is(row, alpha)
    return SKILL if p_holm <= alpha and is_better else NO_EVIDENCE


def _reason(row: Record, alpha: float) -> str:
    auc = f"Its AUC is {row['auc']:.3f}, and the best naive baseline's {row['baseline_auc']:.3f}"
    calls = f"right {row['accuracy']:.1%} of the time, against {row['baseline_accuracy']:.1%}"
    if row["p_holm"] > alpha and row["detectable_gain"] is None:
        return f"{auc}: no gain beyond luck. On so little data, a gain of any size could be missed."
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
