"""Each model's walk-forward test rows, then its final fit's for every later session."""

import polars as pl

from tweetstock_dagster.engine import own_code
from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import MOMENT_KEY, SESSION, TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import import_model
from tweetstock_dagster.stages.models.columns import (
    CUTOFF,
    FIT_ID,
    FOLD,
    FORECAST,
    MODEL,
    PROBABILITY,
    TARGET,
)
from tweetstock_dagster.stages.models.feature_code import require_as_fitted
from tweetstock_dagster.training import panels

PREDICTIONS = Contract(
    "predictions",
    "One row per model, target, ticker and moment, always from a fit on earlier sessions. "
    "A row is made at its `cutoff`, and forecasts what follows.",
    (
        MODEL,
        TARGET,
        TICKER,
        SESSION,
        PROBABILITY,
        FOLD,
        FIT_ID,
        CUTOFF,
        Column(
            "stale_posts",
            pl.Boolean,
            "The feed was down, or the ticker had no kept post in the last three sessions.",
            required=True,
        ),
        Column("stale_prices", pl.Boolean, "The session has no price yet.", required=True),
        FORECAST,
    ),
    key=("model", "target", *MOMENT_KEY),
    files_by="model",
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import scoring

    (model,) = scope.keys
    require_as_fitted(lake, model)
    # A fit holds a notebook's classes themselves, and only names those of a module.
    reference = lake.settings.models.custom.get(model, "")
    if not reference.startswith("__main__:"):
        import_model(lake, model)
    with own_code.running(reference):
        return Output({"predictions": PREDICTIONS.concat(scoring.predictions(lake, model))})


STAGE = Stage(
    name="predictions",
    step="models",
    compute=compute,
    tables=(PREDICTIONS,),
    deps=("trained_models", "fold_predictions", "training_sets", *panels.TABLES),
    reads_own_features=True,
    inputs=lambda lake: list(lake.settings.models.listed_targets.items()),
    partitioning="model",
)
