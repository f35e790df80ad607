"""One model's forecasts of one target, beside its rivals on the same rows.

The tests compare AUC. Drift and a common market move raise accuracy, and its noise, without any
skill; they leave AUC at 0.5. Unlike the Brier score, AUC gives nothing for recalibrating a
baseline, and takes nothing from an overconfident model.
"""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation import NAIVE, metrics
from tweetstock_dagster.evaluation.bootstrap import DateBootstrap, sessions_needed
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.settings.evaluation import EvaluationSettings

CHANCE = 0.5
MIN_PER_CLASS = 10


@dataclass
class Comparison:
    """The model's figures, and a record for each forecaster. `shortfall` says what is lacking."""

    summary: Record
    forecasters: list[Record] = field(default_factory=list)
    shortfall: str | None = None


def compare(
    rows: pl.DataFrame, horizon: int, hypotheses: int, settings: EvaluationSettings
) -> Comparison:
    """`rows` come from `with_baselines`, with probabilities in `posts`, `prices` and `swn`.

    Beating several rivals means beating each, so its p-value is the largest of theirs.
    """
    bootstrap = DateBootstrap(rows["session"], horizon, settings)
    scores = {name: metrics.draws(rows, name, bootstrap) for name in ("posts", *NAIVE)}
    # The majority ranks nothing; its rate differs only from fold to fold.
    scores["majority"]["auc"] = np.full(settings.draws + 1, CHANCE)
    gains = {name: scores["posts"]["auc"] - scores[name]["auc"] for name in NAIVE}
    best = max(NAIVE, key=lambda name: scores[name]["auc"][0])
    records = {name: _record(rows, name, scores[name], bootstrap) for name in scores}
    summary = records["posts"] | {
        **period(rows),
        "up_share": rows["outcome"].mean(),
        "baseline_accuracy": max(records[name]["accuracy"] for name in NAIVE),
        "baseline_auc": records[best]["auc"],
        **bootstrap.estimate("auc_gain", gains[best], low=-1),
    }
    shortfall = _shortfall(rows, horizon, settings)
    if shortfall is None:
        strictest = settings.alpha / hypotheses
        hurdles = (*gains.values(), _timing(rows, bootstrap))
        summary["p_value"] = max(map(bootstrap.p_value, hurdles))
        detectable = max(bootstrap.detectable(gain, strictest) for gain in hurdles)
        # No AUC is above 1, so a larger gain cannot happen, and is no measure of the test.
        is_possible = records[best]["auc"] + detectable <= 1
        summary["detectable_gain"] = detectable if is_possible else None
    for name in ("prices", "swn"):
        if name in rows.columns and not (shared := rows.drop_nulls(name)).is_empty():
            records[name], versus = _versus(shared, name, horizon, settings)
            summary |= versus
    return Comparison(summary, list(records.values()), shortfall)


def _versus(
    rows: pl.DataFrame, rival: str, horizon: int, settings: EvaluationSettings
) -> tuple[Record, Record]:
    """A fitted rival's record, and how the model compares, on the rows that both forecast."""
    bootstrap = DateBootstrap(rows["session"], horizon, settings)
    theirs = metrics.draws(rows, rival, bootstrap)
    auc = metrics.auc(rows, pl.col("posts"), bootstrap)
    record = _record(rows, rival, theirs, bootstrap)
    versus = {
        f"{rival}_accuracy": record["accuracy"],
        f"{rival}_auc": record["auc"],
        **bootstrap.estimate(f"auc_gain_vs_{rival}", auc - theirs["auc"], low=-1),
    }
    if _shortfall(rows, horizon, settings) is None:
        hurdles = (auc - theirs["auc"], _timing(rows, bootstrap))
        versus[f"p_value_vs_{rival}"] = max(map(bootstrap.p_value, hurdles))
    return record, versus


def _timing(rows: pl.DataFrame, bootstrap: DateBootstrap) -> np.ndarray:
    """The gain over chance from telling each ticker's days apart.

    Without this hurdle, a lucky estimate of the tickers' base rates would beat the baseline's.
    """
    within_ticker = ((pl.col("posts").rank() - 0.5) / pl.len()).over("ticker")
    return metrics.auc(rows.with_columns(posts=within_ticker), pl.col("posts"), bootstrap) - CHANCE


def _record(
    rows: pl.DataFrame, name: str, scores: dict[str, np.ndarray], bootstrap: DateBootstrap
) -> Record:
    counts = rows.select(**metrics.confusion(pl.col(name))).sum().row(0, named=True)
    return {"forecaster": name, "rows": rows.height} | counts | metrics.estimates(scores, bootstrap)


def period(rows: pl.DataFrame) -> Record:
    days = rows["session"]
    return {"sessions": days.n_unique(), "first_session": days.min(), "last_session": days.max()}


def too_few_sessions(rows: pl.DataFrame, horizon: int, settings: EvaluationSettings) -> str | None:
    sessions, needed = rows["session"].n_unique(), sessions_needed(horizon, settings)
    if sessions < needed:
        return f"It was tested on {sessions} sessions, and a verdict needs {needed}."
    return None


def _shortfall(rows: pl.DataFrame, horizon: int, settings: EvaluationSettings) -> str | None:
    if lack := too_few_sessions(rows, horizon, settings):
        return lack
    ups = int(rows["outcome"].sum())
    if (rarer := min(ups, rows.height - ups)) < MIN_PER_CLASS:
        return f"The rarer outcome occurs {rarer} times, and a verdict needs {MIN_PER_CLASS}."
    return None
