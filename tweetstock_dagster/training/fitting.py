"""A model's rows of `trained_models` and `fold_predictions`."""

import json
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import inputs
from tweetstock_dagster.training import (
    dataset,
    folds,
    hours,
    own_columns,
    panels,
    saved,
    walk_forward,
)
from tweetstock_dagster.training.walk_forward import Fit, Task


def train(lake: Lake, model: str) -> tuple[list[dict[str, Any]], list[pl.DataFrame], list[str]]:
    """Fits and saves the model. Returns both tables' rows, and why any fit was not made."""
    settings = dataset.settings_for(lake)
    own_tables = *settings.models.feature_tables, *settings.models.target_tables
    tables = (*panels.TABLES, "training_sets", *own_tables)
    wanted = settings.models.targets_of(model, hours.exist(lake))
    if not wanted:
        return [], [], [f"{model} has no form for any of models.targets."]
    as_fitted = lake.settings.models.model_copy(
        update={"targets": settings.models.targets_of(model)}
    )
    provenance = {
        "seed": settings.models.seed,
        "settings": as_fitted.model_dump_json(),
        "table_versions": json.dumps({table: lake.version(table) for table in tables}),
    }
    reads_words = settings.models.model(model).reads_words
    load = panels.loader(lake, model)
    tasks: list[Task] = []
    reasons: list[str] = []
    for target in wanted:
        rows = own_columns.with_outcome(lake, load(target), target)
        try:
            *tests, final = folds.split(rows, target, settings)
        except TooLittleData as reason:
            reasons.append(str(reason))
            continue
        # The longest fit goes first, so that no core waits for it at the end.
        tasks += walk_forward.plan(rows, model, target, settings, "posts", [final, *tests[::-1]])
        tasks += walk_forward.plan(rows, model, target, settings, "prices", tests)
        if settings.models.compare_swn and not reads_words:
            tasks += walk_forward.plan(rows, model, target, settings, "swn", tests)

    records, forecasts, skipped = [], [], []
    for result in walk_forward.run(tasks, settings):
        if isinstance(result, TooLittleData):
            skipped.append(result)
            continue
        records.append(_save(lake, result) | provenance)
        if result.task.fold.number:
            forecasts.append(_test_rows(result, records[-1]))
    if skipped:
        reasons.append(f"{len(skipped)} of {len(tasks)} fits were left out. {skipped[0]}")
    return records, forecasts, reasons


def _save(lake: Lake, fit: Fit) -> dict[str, Any]:
    task, fold = fit.task, fit.task.fold
    name = f"{task.model}-{task.target}-{task.features}-{fold.number or 'final'}"
    file = saved.save(lake, name, fit.estimator)
    stem = PurePosixPath(file).stem
    return {
        "fit_id": f"{task.ticker}-{stem}" if task.ticker else stem,
        "model": task.model,
        "target": task.target,
        "features": task.features,
        "fold": fold.number,
        "ticker": task.ticker,
        "train_from": fit.train_from,
        "train_until": fold.train_until,
        "test_from": fold.test_from,
        "test_until": fold.test_until,
        "train_rows": fit.train_rows,
        "inputs": inputs.columns_of(fit.estimator),
        "embeddings": getattr(fit.estimator, "embeddings_", None),
        "epochs": getattr(fit.estimator, "epochs_", None),
        "file": file,
        "train_seconds": fit.train_seconds,
        "score_seconds": fit.score_seconds,
    }


def _test_rows(fit: Fit, record: dict[str, Any]) -> pl.DataFrame:
    about = ("model", "target", "features", "fold", "fit_id")
    return fit.forecasts.with_columns(pl.lit(record[name]).alias(name) for name in about)
