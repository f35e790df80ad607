"""Every model. Its settings, partitions, name and colour in the report follow from its line here.

A model's module has a function `classifier(recipe)`, which gives an unfitted scikit-learn estimator
for rows of `training.dataset`. To take part in a study, it also has `regressor(recipe)` for the
next close, or `post_classifier(recipe)` for labelled posts.

Every command imports this, so it imports no model's module until that model is built.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from tweetstock_dagster import models

if TYPE_CHECKING:
    from tweetstock_dagster.settings.models import ModelSettings

FeatureSet = Literal["posts", "prices", "swn"]


@dataclass(frozen=True)
class Model:
    """`sections` are the tables under `[models]` that it reads.

    A model that `reads_words` gets each session's posts, and no sentiment scores.
    """

    title: str
    module: Callable[[], ModuleType]
    sections: tuple[str, ...] = ()
    reads_words: bool = False


MODELS = {
    "lstm": Model(
        "LSTM", lambda: models.lstm, sections=("lstm", "rnn", "subsets"), reads_words=True
    ),
    "elm": Model("Extreme learning machine", lambda: models.elm, sections=("elm",)),
    "rnn": Model("Recurrent network", lambda: models.rnn, sections=("rnn",)),
    "nb": Model("Naive Bayes", lambda: models.classic),
    "glm": Model("Generalised linear model", lambda: models.classic),
    "flm": Model("Fast large margin", lambda: models.classic),
    "dt": Model("Decision tree", lambda: models.classic),
    "rf": Model("Random forest", lambda: models.classic),
    "gbt": Model("Gradient-boosted trees", lambda: models.classic),
    "svm": Model("Support vector machine", lambda: models.classic),
}


@dataclass(frozen=True)
class Recipe:
    """What to build. `horizon` is the number of sessions until a row's outcome is known."""

    name: str
    settings: "ModelSettings"
    features: FeatureSet = "posts"
    horizon: int = 1


def classifier(
    name: str, settings: "ModelSettings", features: FeatureSet = "posts", horizon: int = 1
) -> Any:
    """A model with `predict_proba`, to be fitted on rows in date order and outcomes of 0 and 1."""
    return MODELS[name].module().classifier(Recipe(name, settings, features, horizon))


def regressors(settings: "ModelSettings") -> dict[str, Any]:
    """The models that can forecast the next session's return."""
    return _each_with("regressor", settings)


def post_classifiers(settings: "ModelSettings") -> dict[str, Any]:
    """The models that can classify labelled posts."""
    return _each_with("post_classifier", settings)


def _each_with(builder: str, settings: "ModelSettings") -> dict[str, Any]:
    return {
        name: build(Recipe(name, settings))
        for name, model in MODELS.items()
        if (build := getattr(model.module(), builder, None))
    }
