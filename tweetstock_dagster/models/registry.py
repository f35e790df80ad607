"""Every model. Its settings, partitions, name and colour in the report follow from its line here.

A model's module has a function `classifier(recipe)`, which gives an unfitted scikit-learn estimator
for rows of `training.dataset`. For continuous targets it has `learner(recipe, columns)`, a
regressor on those columns of a frame. To take part in a study, it has `regressor(recipe)` for the
next close, or `post_classifier(recipe)` for labelled posts.

Every command imports this, so it imports no model's module until that model is built. A stage
that builds one takes that module's version from `stages.models.code`.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from tweetstock_dagster import models

if TYPE_CHECKING:
    from tweetstock_dagster.settings.models import ModelSettings
    from tweetstock_dagster.settings.targets import Moment, Target

FeatureSet = Literal["posts", "prices", "swn"]


@dataclass(frozen=True)
class Model:
    """`file` is its module, and `sections` are the tables under `[models]` that it reads.

    A model that `reads_words` gets each session's posts, and no sentiment scores. One that
    `reads_sequences` gets each feature's two earlier values too. One that `regresses` has a
    `learner`. One that `is_cheap` forecasts more targets by default.
    """

    title: str
    file: str
    sections: tuple[str, ...] = ()
    reads_words: bool = False
    reads_sequences: bool = False
    regresses: bool = False
    is_cheap: bool = False

    @property
    def module_name(self) -> str:
        return f"tweetstock_dagster.models.{self.file}"

    def module(self) -> ModuleType:
        return import_module(self.module_name)

    def takes(self, target: Target) -> bool:
        if target.is_continuous:
            return self.regresses
        # The words are those of a whole session, which only its close has seen.
        return target.moment == "close" or not self.reads_words


MODELS = {
    "lstm": Model("LSTM", "lstm", sections=("lstm", "rnn", "subsets"), reads_words=True),
    "elm": Model("Extreme learning machine", "elm", sections=("elm",), regresses=True),
    "rnn": Model(
        "Recurrent network",
        "rnn",
        sections=("rnn",),
        reads_sequences=True,
        regresses=True,
    ),
    "nb": Model("Naive Bayes", "classic"),
    "glm": Model("Generalised linear model", "classic", regresses=True, is_cheap=True),
    "flm": Model("Fast large margin", "classic", regresses=True, is_cheap=True),
    "dt": Model("Decision tree", "classic", regresses=True),
    "rf": Model("Random forest", "classic", regresses=True),
    "gbt": Model("Gradient-boosted trees", "classic", regresses=True),
    "svm": Model("Support vector machine", "classic", regresses=True),
}
# Each of the user's, which `[models.custom]` names.
CUSTOM = Model("Your estimator", "custom", regresses=True)


@dataclass(frozen=True)
class Recipe:
    """What to build. `horizon` is the number of sessions until a row's outcome is known."""

    name: str
    settings: ModelSettings
    features: FeatureSet = "posts"
    horizon: int = 1
    moment: Moment = "close"


def classifier(
    name: str, settings: ModelSettings, features: FeatureSet = "posts", horizon: int = 1
) -> Any:
    """A model with `predict_proba`, to be fitted on rows in date order and outcomes of 0 and 1."""
    return settings.model(name).module().classifier(Recipe(name, settings, features, horizon))


def estimator(name: str, settings: ModelSettings, features: FeatureSet, target: Target) -> Any:
    """The model's classifier for the target, or for a continuous one its regressor."""
    recipe = Recipe(name, settings, features, target.horizon, target.moment)
    if target.is_continuous:
        return models.over_prices.build(recipe)
    return settings.model(name).module().classifier(recipe)


def regressors(settings: ModelSettings) -> dict[str, Any]:
    """The models that can forecast the next session's return."""
    return _each_with("regressor", settings)


def post_classifiers(settings: ModelSettings) -> dict[str, Any]:
    """The models that can classify labelled posts."""
    return _each_with("post_classifier", settings)


def _each_with(builder: str, settings: ModelSettings) -> dict[str, Any]:
    return {
        name: build(Recipe(name, settings))
        for name, model in MODELS.items()
        if (build := getattr(model.module(), builder, None))
    }
