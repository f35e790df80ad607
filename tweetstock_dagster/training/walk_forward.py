"""Walk-forward fitting, in memory: each fold refits everything on the sessions before it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.columns import MOMENT_KEY
from tweetstock_dagster.models import registry
from tweetstock_dagster.models.registry import FeatureSet
from tweetstock_dagster.models.validation import require_both_classes
from tweetstock_dagster.parallel import THREADS, map_tasks
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.training.folds import Fold, split


@dataclass(frozen=True)
class Task:
    """One fit to make. `ticker` is None when tickers are pooled."""

    model: str
    target: str
    features: FeatureSet
    fold: Fold
    ticker: str | None
    rows: pl.DataFrame
    settings: ModelSettings


@dataclass(frozen=True)
class Fit:
    """A fitted estimator, and its forecasts for the fold's test rows."""

    task: Task
    estimator: Any
    train_from: date
    train_rows: int
    forecasts: pl.DataFrame
    train_seconds: float
    score_seconds: float


def plan(
    rows: pl.DataFrame,
    model: str,
    target: str,
    settings: Settings,
    features: FeatureSet,
    folds: Sequence[Fold],
) -> list[Task]:
    groups = {None: rows}
    if settings.models.per_ticker:
        groups = {key[0]: part for key, part in rows.partition_by("ticker", as_dict=True).items()}
    return [
        Task(model, target, features, fold, ticker, group, settings.models)
        for ticker, group in groups.items()
        for fold in folds
    ]


def run(tasks: Sequence[Task], settings: Settings) -> Iterator[Fit | TooLittleData]:
    """The tasks' fits in order, or for one with too little data the reason."""
    if any(task.model in settings.models.custom for task in tasks):
        # A cluster's workers need not have the user's code.
        settings = settings.override({"operations": {"dask_address": None}})
    return side_by_side(_attempt, tasks, settings)


def side_by_side[Item, Result](
    fit: Callable[[Item], Result], items: Sequence[Item], settings: Settings
) -> Iterator[Result]:
    """Runs fits on threads, which TensorFlow and scikit-learn allow, or on the Dask cluster."""
    # One BLAS thread a fit is faster than their competing for the cores.
    with threadpool_limits(1):
        yield from map_tasks(partial(_on_one_core, fit), items, settings, THREADS)


def _on_one_core[Item, Result](fit: Callable[[Item], Result], item: Item) -> Result:
    """OpenMP keeps a limit for each thread."""
    with threadpool_limits(1, "openmp"):
        return fit(item)


def predict(
    rows: pl.DataFrame,
    model: str,
    target: str,
    settings: Settings,
    features: FeatureSet = "posts",
    folds: Sequence[Fold] | None = None,
) -> pl.DataFrame:
    """The forecasts, each with its fold, for the test rows of the default or given folds."""
    folds = split(rows, target, settings)[:-1] if folds is None else folds
    results = list(run(plan(rows, model, target, settings, features, folds), settings))
    fits = [result for result in results if isinstance(result, Fit)]
    if not fits:
        raise TooLittleData(str(results[-1]) if results else "Training needs a ticker with rows.")
    return pl.concat(
        fit.forecasts.with_columns(fold=pl.lit(fit.task.fold.number, pl.Int64)) for fit in fits
    )


def forecast(estimator: Any, rows: pl.DataFrame, is_continuous: bool) -> pl.DataFrame:
    """The rows' keys with a `probability`, or for a continuous target a `forecast`."""
    if rows.is_empty():
        values = []
    elif is_continuous:
        values = estimator.predict(rows)
    else:
        values = estimator.predict_proba(rows)[:, 1]
    column = pl.Series("forecast" if is_continuous else "probability", values, pl.Float64)
    return rows.select(pl.selectors.by_name(MOMENT_KEY, require_all=False), column)


def _attempt(task: Task) -> Fit | TooLittleData:
    try:
        return _fit(task)
    except TooLittleData as reason:
        return reason


def _fit(task: Task) -> Fit:
    train = task.fold.train(task.rows, task.target)
    sessions, needed = train["session"].n_unique(), task.settings.min_train_sessions
    if sessions < needed:
        raise TooLittleData(
            f"Training needs {needed} sessions with a known outcome, and has {sessions}."
        )
    target = task.settings.target(task.target)
    outcomes = train[task.target].cast(pl.Float64 if target.is_continuous else pl.Int64).to_numpy()
    if not target.is_continuous:
        require_both_classes(outcomes, "rows")

    started = time.perf_counter()
    estimator = registry.estimator(task.model, task.settings, task.features, target)
    estimator.fit(train, outcomes)
    fitted = time.perf_counter()
    forecasts = forecast(estimator, task.fold.test(task.rows), target.is_continuous)
    seconds = fitted - started, time.perf_counter() - fitted
    return Fit(task, estimator, train["session"][0], train.height, forecasts, *seconds)
