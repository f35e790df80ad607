"""Which models are trained, and how."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from tweetstock_dagster.settings import targets
from tweetstock_dagster.settings.base import Section
from tweetstock_dagster.settings.custom import (
    CustomTarget,
    check_column,
    check_names,
    check_references,
)
from tweetstock_dagster.settings.targets import Target

# Found by name, because the models import these settings.
_REGISTRY = import_module("tweetstock_dagster.models.registry")
_MODELS = _REGISTRY.MODELS
MODEL_NAMES: tuple[str, ...] = tuple(_MODELS)
TARGETS = tuple(targets.BY_NAME)
Sweep = Literal["dropout", "batch_size", "units", "layers", "subsets", "grid"]


def _listing(lead: str, titles: dict[str, str]) -> str:
    return "\n".join([lead, *(f"- `{name}`: {title}" for name, title in titles.items())])


def _quoted(names: Iterable[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} and {last}"


_ABOUT_NAMES = _listing(
    "The models that `tweetstock run` trains, of those in `custom` and these:",
    {name: model.title for name, model in _MODELS.items()},
)
_ABOUT_TARGETS = _listing(
    f"What every model forecasts, if it has a form for it. Unset, that is `{targets.DEFAULT}`. "
    f"While `names` is left as it is too, {_quoted(n for n, m in _MODELS.items() if m.is_cheap)} "
    f"also forecast {_quoted(targets.CHEAP_DEFAULTS)}. The targets are those in "
    "`custom_targets`, and:",
    {name: target.title for name, target in targets.BY_NAME.items()},
)


class SubsetSettings(Section):
    """How a ticker's session is cut into the LSTM's samples."""

    max_subsets: int = Field(default=150, ge=1)
    """The most subsets for one ticker and session."""
    min_posts: int = Field(default=8, ge=1)
    """The fewest posts in a subset. A thinner session is one subset."""


class LstmSettings(Section):
    """The LSTM, which reads the posts' words."""

    dropout: float = Field(default=0.4, ge=0, lt=1)
    """The share of the LSTM's outputs dropped in training."""
    batch_size: int = Field(default=8, ge=1)
    """Subsets per gradient step."""
    units: int = Field(default=100, ge=1)
    """The size of the hidden state."""
    bidirectional: bool = False
    """Also reads each subset backwards."""
    layers: int = Field(default=1, ge=1, le=2)
    """Stacked LSTM layers."""
    learning_rate: float = Field(default=0.001, gt=0)
    """Adam's step size."""
    max_epochs: int = Field(default=12, ge=1)
    """The most passes over the training subsets."""
    patience: int = Field(default=2, ge=1)
    """Training stops after this many epochs without a better validation loss."""
    max_tokens: int = Field(default=500, ge=1)
    """A longer subset keeps its last words."""
    vocabulary: int = Field(default=20_000, ge=1)
    """How many of the training period's commonest words get a vector."""
    dimensions: int = Field(default=200, ge=1)
    """The size of a word vector. A GloVe text file sets its own; in a zip, this picks the file."""
    glove_file: str | None = None
    """A GloVe text or zip file; a relative path starts at the lake. Unset, the download of
    `tweetstock fetch glove` is used, and without it vectors are fitted on the training posts."""
    embeddings: Literal["general", "sswn", "labels"] = "general"
    """Makes the vectors sentiment-specific, by SSWN's call on each post or by the fit's labels."""


class ElmSettings(Section):
    """The extreme learning machine."""

    hidden_units: int = Field(default=100, ge=1)
    """Random sigmoid units. The SSWN paper has 20."""
    alpha: float = Field(default=1.0, ge=0)
    """The ridge penalty on the output weights. 0 gives the SSWN paper's plain pseudo-inverse."""


class RnnSettings(Section):
    """The RNN, which reads three sessions of features."""

    units: int = Field(default=32, ge=1)
    """The size of the hidden state."""
    max_epochs: int = Field(default=40, ge=1)
    """The most passes over the training rows."""
    patience: int = Field(default=4, ge=1)
    """Training stops after this many epochs without a better validation loss."""


class TuningSettings(Section):
    """What `tweetstock tune` tries."""

    sweeps: tuple[Sweep, ...] = Field(default=get_args(Sweep), min_length=1)
    """The one-at-a-time sweeps `dropout`, `batch_size`, `units`, `layers` and `subsets`, and the
    exhaustive `grid`."""
    minutes: float = Field(default=30.0, ge=0)
    """No trial starts after this long. Tuning again carries on from there."""


class ModelSettings(Section):
    """Which models are trained, and how."""

    names: tuple[str, ...] = Field(default=MODEL_NAMES, min_length=1, description=_ABOUT_NAMES)
    targets: tuple[str, ...] | None = Field(default=None, min_length=1, description=_ABOUT_TARGETS)
    folds: int = Field(default=3, ge=1)
    """The number of walk-forward test periods."""
    first_train_share: float = Field(default=0.5, gt=0, lt=1)
    """The share of sessions before the first test period. Tuning sees only these."""
    min_train_sessions: int = Field(default=20, ge=10)
    """No model is fitted on fewer sessions."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds every random choice."""
    per_ticker: bool = False
    """Fits each ticker on its own, as the papers do, instead of pooling them."""
    compare_swn: bool = False
    """Also fits each model but the LSTM with SWN scores in place of SSWN's."""
    features: tuple[str, ...] = ()
    """More features, each as `sql_model.column`. The SQL model has one row per ticker and session,
    with only what was known at that session's cutoff."""
    custom: dict[str, str] = Field(default_factory=dict)
    """Your scikit-learn estimators, such as `knn = "sklearn.neighbors:KNeighborsClassifier"`."""
    parameters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Their parameters, such as `knn = {n_neighbors = 50}`."""
    custom_targets: dict[str, CustomTarget] = Field(default_factory=dict)
    """Your targets, such as `jump = {column = "moves.jump", moment = "close", horizon = 3}`. With
    `continuous = true` it is any number, and else 0 or 1."""
    max_labelled_posts: int = Field(default=50_000, ge=100)
    """`post_classification` draws a random sample of this size from a larger labelled set."""
    subsets: SubsetSettings = SubsetSettings()
    lstm: LstmSettings = LstmSettings()
    elm: ElmSettings = ElmSettings()
    rnn: RnnSettings = RnnSettings()
    tuning: TuningSettings = TuningSettings()

    @field_validator("names", "targets", "features")
    @classmethod
    def _once_each(cls, values: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return values and tuple(dict.fromkeys(values))

    @field_validator("features")
    @classmethod
    def _table_and_column(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        for feature in features:
            check_column(feature)
            if feature.startswith("labels.") and not feature.startswith("labels.past_"):
                raise ValueError(f"{feature} is not known at the cutoff, so it is no feature")
        return features

    @field_validator("custom")
    @classmethod
    def _named_estimators(cls, custom: dict[str, str]) -> dict[str, str]:
        check_names(custom, taken=MODEL_NAMES)
        check_references(custom, "module:Class")
        return custom

    @model_validator(mode="after")
    def _all_is_known(self) -> Self:
        check_names(self.custom_targets, taken=TARGETS)
        listed = (
            ("names", self.names, self.all_models, "custom"),
            ("targets", self.targets or (), self.all_targets, "custom_targets"),
            ("parameters", self.parameters, self.custom, "custom"),
        )
        for setting, names, known, section in listed:
            if unknown := [name for name in names if name not in known]:
                others = f", or choose from {', '.join(known)}" if known else ""
                raise ValueError(
                    f"models.{setting} has {unknown[0]}. Define it in [models.{section}]{others}"
                )
        for name, target in self.custom_targets.items():
            if target.column in self.features:
                raise ValueError(f"{target.column} is the outcome of {name}, so it is no feature")
        return self

    @property
    def all_models(self) -> dict[str, Any]:
        """Each `Model` of the registry, and then the user's."""
        return _MODELS | dict.fromkeys(self.custom, _REGISTRY.CUSTOM)

    @property
    def all_targets(self) -> dict[str, Target]:
        own = {name: target.as_target(name) for name, target in self.custom_targets.items()}
        return targets.BY_NAME | own

    @property
    def listed_targets(self) -> dict[str, CustomTarget]:
        """The user's targets that the models are to forecast."""
        return {
            name: own for name, own in self.custom_targets.items() if name in (self.targets or ())
        }

    def model(self, name: str) -> Any:
        return self.all_models[name]

    def target(self, name: str) -> Target:
        return self.all_targets[name]

    def targets_of(self, model: str, has_hours: bool = False) -> tuple[str, ...]:
        """What a model forecasts. The hourly defaults apply if the lake `has_hours`."""
        about = self.model(model)
        if self.targets:
            return tuple(name for name in self.targets if about.takes(self.target(name)))
        built_in = tuple(name for name in self.names if name not in self.custom)
        if not about.is_cheap or built_in != MODEL_NAMES:
            return (targets.DEFAULT,)
        more = (name for name in targets.CHEAP_DEFAULTS if has_hours or name not in targets.HOURLY)
        return (targets.DEFAULT, *more)

    def fit_settings(self, model: str) -> dict[str, Any]:
        """The settings that a model's fits depend on."""
        sections = {name for name, value in self if isinstance(value, Section)}
        unread = {"names", "max_labelled_posts", *sections} - set(self.model(model).sections)
        read, forecast = self.model_dump(mode="json", exclude=unread), self.targets_of(model)
        for setting, names in (
            ("custom", [model]),
            ("parameters", [model]),
            ("custom_targets", forecast),
        ):
            if own := {name: value for name, value in read.pop(setting).items() if name in names}:
                read[setting] = own
        return read | {"targets": list(forecast)}

    @property
    def feature_tables(self) -> tuple[str, ...]:
        """The SQL models that `features` names."""
        return tuple(sorted({feature.partition(".")[0] for feature in self.features}))

    @property
    def target_tables(self) -> tuple[str, ...]:
        """The SQL models that hold the outcomes of `listed_targets`."""
        return tuple(sorted({own.column.partition(".")[0] for own in self.listed_targets.values()}))
