"""How much better one run's forecasts or signal did than another's, on the rows that both have."""

import polars as pl

from tweetstock_dagster.evaluation import metrics, numbers
from tweetstock_dagster.evaluation.bootstrap import DateBootstrap
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.targets import Target

DIFFERENCE = "difference"


def of_forecasts(rows: pl.DataFrame, target: Target, settings: EvaluationSettings) -> Record:
    """The AUC or R² of the column `posts` less that of `rival`, with its 95% interval."""
    if rows["session"].n_unique() < 2 or rows["outcome"].n_unique() < 2:
        return {}
    if target.is_continuous:
        return numbers.Errors(rows, target.horizon).gain("rival").interval(DIFFERENCE)
    bootstrap = DateBootstrap(rows["session"], target.horizon, settings)
    ours, theirs = (metrics.auc(rows, pl.col(name), bootstrap) for name in ("posts", "rival"))
    return bootstrap.estimate(DIFFERENCE, ours - theirs, low=-1)


def of_ics(ours: pl.DataFrame, theirs: pl.DataFrame, horizon: int) -> Record:
    """The same for a signal, from two runs' rows of `signal_ics`."""
    both = ours.join(theirs, "session").sort("session")
    if len(both) < 2:
        return {}
    gains = (both["ic"] - both["ic_right"]).to_numpy()
    return Estimate.of_mean(gains, horizon).interval(DIFFERENCE)
