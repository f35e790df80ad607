"""Training sets, fits and forecasts, and the model studies that run on request."""

import sys
from collections.abc import Callable
from functools import partial

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables import models as tables
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.training import dataset, subsets

GROUP = "models"
PANEL = ("feature_panel", "labels")
NOT_SHARED = {"names", "subsets", "lstm", "elm", "rnn", "tuning", "max_labelled_posts"}
FITTING_CODE = (
    "models",
    "lake/tables/features.py",
    *(f"training/{name}.py" for name in ("dataset", "subsets", "folds", "walk_forward")),
)


def training_sets(lake: Lake, scope: Scope) -> Output:
    cut = lake.settings.models.subsets
    return Output(
        {"training_sets": subsets.build(lake, scope.keys, cut.max_subsets, cut.min_posts)}
    )


def trained_models(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import fitting

    (model,) = scope.keys
    fits, forecasts, reasons = fitting.train(lake, model)
    note = {"note": " ".join(reasons)} if reasons else {}
    return Output({"trained_models": fits, "fold_predictions": forecasts}, note)


def predictions(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import scoring

    (model,) = scope.keys
    return Output({"predictions": scoring.predictions(lake, model)})


def fit_inputs(lake: Lake) -> dict[str, object]:
    """What each model's fits depend on, so that a change to one model retrains no other."""
    models = lake.settings.models
    shared = models.model_dump(exclude=NOT_SHARED)
    own = {
        "lstm": (models.lstm, models.rnn, dataset.glove_identity(lake)),
        "elm": models.elm,
        "rnn": models.rnn,
    }
    return {
        name: (shared, lake.settings.lexicon.learn_until, own.get(name)) for name in MODEL_NAMES
    }


def study_inputs(lake: Lake) -> object:
    """Without the tuning budget and sweeps, which change no trial's result."""
    models = lake.settings.models.model_dump(exclude={"tuning"})
    return models, lake.settings.lexicon.learn_until, dataset.glove_identity(lake)


def tuning_trials(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import tuning

    trials, left = tuning.tune(lake, partial(print, file=sys.stderr, flush=True))
    note = f"The time is up, with {left} trials to go. `tweetstock tune` carries on from here."
    return Output({"tuning_trials": trials}, {"note": note} if left else {})


def next_close(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training.next_close import errors, forecasts

    closes = forecasts(lake)
    return Output({"next_close": errors(closes), "close_forecasts": closes})


def post_classification(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training.post_classification import classify

    results = classify(lake.read("labelled_posts"), dataset.settings_for(lake).models)
    return Output({"post_classification": results})


def _study(
    compute: Callable[[Lake, Scope], Output],
    contracts: tuple[Contract, ...],
    deps: tuple[str, ...],
    code: tuple[str, ...],
) -> Stage:
    """A stage that runs on request. With too little data it has no rows, and says why."""

    def attempt(lake: Lake, scope: Scope) -> Output:
        try:
            return compute(lake, scope)
        except TooLittleData as reason:
            return Output({table.name: table.empty() for table in contracts}, {"note": str(reason)})

    code = (*FITTING_CODE, *code)
    return Stage(contracts[0].name, GROUP, None, attempt, contracts, deps, code, study_inputs)


STAGES = (
    Stage(
        "training_sets",
        GROUP,
        "models",
        training_sets,
        (tables.TRAINING_SETS,),
        deps=("session_tweets", "clean_tweets"),
        code=("training/subsets.py",),
        inputs=lambda lake: lake.settings.models.subsets,
        partitioning="ticker",
    ),
    Stage(
        "trained_models",
        GROUP,
        "models",
        trained_models,
        (tables.TRAINED_MODELS, tables.FOLD_PREDICTIONS),
        deps=(*PANEL, "training_sets"),
        code=(*FITTING_CODE, "training/fitting.py", "training/saved.py"),
        inputs=fit_inputs,
        partitioning="model",
    ),
    Stage(
        "predictions",
        GROUP,
        "models",
        predictions,
        (tables.PREDICTIONS,),
        deps=("trained_models", "fold_predictions", "feature_panel", "training_sets"),
        code=("training/scoring.py",),
        partitioning="model",
    ),
    _study(
        tuning_trials,
        (tables.TUNING_TRIALS,),
        (*PANEL, "session_tweets", "clean_tweets"),
        ("training/tuning.py", "training/search_space.py"),
    ),
    _study(
        next_close, (tables.NEXT_CLOSE, tables.CLOSE_FORECASTS), PANEL, ("training/next_close.py",)
    ),
    _study(
        post_classification,
        (tables.POST_CLASSIFICATION,),
        ("labelled_posts",),
        ("training/post_classification.py", "training/post_features.py", "sentiment", "text"),
    ),
)
