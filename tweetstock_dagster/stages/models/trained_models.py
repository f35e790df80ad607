"""Each model's fits, and their walk-forward forecasts."""

import json

import polars as pl

from tweetstock_dagster.engine import own_code
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import MOMENT_KEY, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import import_model, model_versions
from tweetstock_dagster.stages.models.columns import (
    CUTOFF,
    EMBEDDINGS,
    FEATURES,
    FIT_ID,
    FOLD,
    FORECAST,
    MODEL,
    PROBABILITY,
    SCORE_SECONDS,
    TARGET,
    TRAIN_SECONDS,
)
from tweetstock_dagster.stages.models.feature_code import feature_code
from tweetstock_dagster.training import dataset, panels, saved

TRAINED_MODELS = Contract(
    "trained_models",
    "One row per fit: each walk-forward fold, and the final fit that scores new sessions.",
    (
        FIT_ID,
        MODEL,
        TARGET,
        FEATURES,
        FOLD,
        Column("ticker", pl.String, "The ticker of a per-ticker fit; null when pooled."),
        Column("train_from", pl.Date, "The first training session.", required=True),
        Column("train_until", pl.Date, "The last training session.", required=True),
        Column("test_from", pl.Date, "The first session that the fit may score.", required=True),
        Column("test_until", pl.Date, "The fold's last session; null for the final fit."),
        Column("train_rows", pl.Int64, "Rows trained on.", required=True, low=1),
        Column("inputs", pl.List(pl.String), "The columns that it reads.", required=True),
        EMBEDDINGS,
        Column("epochs", pl.Int64, "The epoch that early stopping kept, for a network.", low=1),
        Column("seed", pl.Int64, "The random seed.", required=True),
        Column("settings", pl.String, "The `[models]` settings, as JSON.", required=True),
        Column("table_versions", pl.String, "Its input tables' versions, as JSON.", required=True),
        Column("feature_code", pl.String, "Hashes of your SQL and scorers that it reads, as JSON."),
        Column("file", pl.String, "The saved estimator, relative to the lake.", required=True),
        TRAIN_SECONDS,
        SCORE_SECONDS,
    ),
    key=("fit_id",),
    files_by="model",
)

FOLD_PREDICTIONS = Contract(
    "fold_predictions",
    "One row per walk-forward test forecast: of each model, its price-only twin and its SWN form.",
    (MODEL, TARGET, FEATURES, TICKER, SESSION, PROBABILITY, FOLD, FIT_ID, CUTOFF, FORECAST),
    key=("model", "target", "features", *MOMENT_KEY),
    files_by="model",
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import fitting

    (model,) = scope.keys
    import_model(lake, model)
    code = json.dumps(feature_code(lake, lake.settings.models.features), sort_keys=True)
    with own_code.running(lake.settings.models.custom.get(model, "")):
        fits, forecasts, reasons = fitting.train(lake, model)
    tables = {
        "trained_models": TRAINED_MODELS.from_records([f | {"feature_code": code} for f in fits]),
        "fold_predictions": FOLD_PREDICTIONS.concat(forecasts),
    }
    return Output(tables, {"note": " ".join(reasons)} if reasons else {})


def fit_inputs(lake: Lake) -> dict[str, object]:
    """What each model's fits depend on, so that a change to one model retrains no other."""
    models = lake.settings.models
    features = feature_code(lake, models.features)
    shared = lake.settings.lexicon.learn_until, saved.libraries(), features
    glove, code = dataset.glove_identity(lake), model_versions(lake)
    return {
        name: (models.fit_settings(name), code[name], shared, glove if model.reads_words else None)
        for name, model in models.all_models.items()
    }


def _spoiled(lake: Lake) -> set[str]:
    fits = lake.read("trained_models", ["model", "file"]).rows()
    return {model for model, file in fits if saved.is_spoiled(lake, file)}


STAGE = Stage(
    name="trained_models",
    step="models",
    compute=compute,
    tables=(TRAINED_MODELS, FOLD_PREDICTIONS),
    deps=(*panels.TABLES, "training_sets"),
    reads_own_features=True,
    inputs=fit_inputs,
    partitioning="model",
    spoiled=_spoiled,
    slow=True,
)
