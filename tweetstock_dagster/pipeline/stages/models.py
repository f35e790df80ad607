"""Training sets, fits and forecasts, and the model studies that run on request."""

from pathlib import Path

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables import models as tables
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.training import dataset, subsets

GROUP = "models"
PANEL = ("feature_panel", "labels")
FITTING_CODE = (
    "models",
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
    shared = models.model_dump(exclude={"names", "subsets", "lstm", "elm", "rnn"})
    own = {
        "lstm": (models.lstm, models.rnn, _glove_identity(lake)),
        "elm": models.elm,
        "rnn": models.rnn,
    }
    return {
        name: (shared, lake.settings.lexicon.learn_until, own.get(name)) for name in MODEL_NAMES
    }


def _glove_identity(lake: Lake) -> object:
    """The file's size and time stand for its gigabytes of content."""
    file = dataset.settings_for(lake).models.lstm.glove_file
    if file is None or not Path(file).is_file():
        return None
    status = Path(file).stat()
    return status.st_size, int(status.st_mtime)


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
)
