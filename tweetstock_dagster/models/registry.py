"""Every model by name, as an unfitted scikit-learn estimator on rows of `training.dataset`."""

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV

from tweetstock_dagster.models import classic, inputs
from tweetstock_dagster.models.elm import ELMClassifier, ELMRegressor
from tweetstock_dagster.models.inputs import FeatureSet
from tweetstock_dagster.models.lstm import LSTMClassifier
from tweetstock_dagster.models.rnn import RNNClassifier, RNNRegressor
from tweetstock_dagster.settings.models import ModelSettings

REGRESSORS = ("elm", "rnn")


def classifier(
    name: str, settings: ModelSettings, features: FeatureSet = "posts", horizon: int = 1
) -> BaseEstimator:
    """A model with `predict_proba`, to be fitted on rows in date order and labels of 0 and 1."""
    seed = settings.seed
    if name == "lstm" and features != "prices":
        return LSTMClassifier(**settings.lstm.model_dump(), gap=horizon, random_state=seed)
    if name in ("lstm", "rnn"):
        # The LSTM reads words only, so its twin is an LSTM over the RNN's price features.
        return RNNClassifier(
            inputs.sequence_columns(features, settings.features),
            cell=name,
            **settings.rnn.model_dump(),
            gap=horizon,
            random_state=seed,
        )
    elm = ELMClassifier(**settings.elm.model_dump(), random_state=seed)
    model = {"elm": elm, **classic.for_sessions(seed)}[name]
    # Unshuffled thirds are runs of dates, so a model that memorises dates earns no confidence.
    calibrated = CalibratedClassifierCV(model, cv=3, ensemble=False)
    return inputs.on_columns(inputs.flat_columns(features, settings.features), calibrated)


def regressor(name: str, settings: ModelSettings) -> BaseEstimator:
    """One of `REGRESSORS`, for the next session's return."""
    if name == "rnn":
        columns = inputs.sequence_columns("posts", settings.features)
        return RNNRegressor(columns, **settings.rnn.model_dump(), random_state=settings.seed)
    elm = ELMRegressor(**settings.elm.model_dump(), random_state=settings.seed)
    return inputs.on_columns(inputs.flat_columns("posts", settings.features), elm)


def post_classifiers(settings: ModelSettings) -> dict[str, BaseEstimator]:
    """The SSWN paper's nine, for labelled posts. The RNN reads words, and the rest a matrix."""
    seed = settings.seed
    words = settings.lstm.model_dump(include={"vocabulary", "dimensions", "glove_file"})
    return {
        "elm": ELMClassifier(hidden_units=1000, alpha=30, random_state=seed),
        "rnn": LSTMClassifier(cell="rnn", batch_size=32, units=64, **words, random_state=seed),
        **classic.for_posts(seed),
    }
