"""The SSWN paper's RNN, over three sessions of features."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import log_loss, mean_squared_error

from tweetstock_dagster.lake.columns import LAGS
from tweetstock_dagster.models import inputs, validation
from tweetstock_dagster.models.encoding import chunks
from tweetstock_dagster.models.lstm import LSTMClassifier
from tweetstock_dagster.models.registry import Recipe

if TYPE_CHECKING:
    from tweetstock_dagster.models.trainer import Network

LEARNING_RATE = 0.001
MIN_BATCH, MAX_STEPS_PER_EPOCH = 16, 200
SCORING_BATCH = 8192


class _RNN(BaseEstimator):
    """Reads `columns` of a frame: the same features for three sessions, oldest first.

    It stops early on the last of the frame's `session`s, `gap` apart from those that it trains on.
    """

    def __init__(
        self,
        columns: Sequence[str],
        cell: str = "rnn",
        units: int = 32,
        max_epochs: int = 40,
        patience: int = 4,
        gap: int = 1,
        random_state: int = 0,
    ) -> None:
        self.columns = columns
        self.cell = cell
        self.units = units
        self.max_epochs = max_epochs
        self.patience = patience
        self.gap = gap
        self.random_state = random_state

    def _fit(self, X: pl.DataFrame, y: np.ndarray, loss: str, score: Any) -> Self:
        train, check = validation.by_date(X["session"], self.gap)
        self.scaler_ = inputs.on_columns(self.columns).fit(X)
        steps, network = self._steps(X), self._network()
        random = np.random.default_rng(self.random_state)
        size = max(MIN_BATCH, train.sum() // MAX_STEPS_PER_EPOCH)

        def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for picks in chunks(random.permutation(np.flatnonzero(train)), size):
                yield steps[picks], y[picks]

        best = network.train(
            batches,
            lambda: score(y[check], network.predict(chunks(steps[check], SCORING_BATCH))),
            loss,
            LEARNING_RATE,
            self.max_epochs,
            self.patience,
        )
        self.weights_, self.epochs_ = best.weights, best.epoch
        return self

    def _output(self, X: pl.DataFrame) -> np.ndarray:
        network = self._network()
        network.model.set_weights(self.weights_)
        return network.predict(chunks(self._steps(X), SCORING_BATCH))

    def _steps(self, X: pl.DataFrame) -> np.ndarray:
        return self.scaler_.transform(X).reshape(X.height, len(LAGS), -1).astype(np.float32)

    def _network(self) -> Network:
        from tweetstock_dagster.models.backend import keras
        from tweetstock_dagster.models.text_network import seeded
        from tweetstock_dagster.models.trainer import Network

        sessions = len(LAGS)
        activation = "sigmoid" if isinstance(self, ClassifierMixin) else None
        layers = [
            keras.Input((sessions, len(self.columns) // sessions)),
            seeded(self.cell, self.units, self.random_state, unroll=True),
            # Starting from "no opinion" spares the first epochs unlearning a random one.
            keras.layers.Dense(1, activation, kernel_initializer="zeros"),
        ]
        return Network(keras.Sequential(layers))


class RNNClassifier(ClassifierMixin, _RNN):
    """The probability that the outcome is 1."""

    def fit(self, X: pl.DataFrame, y: Any) -> Self:
        self.classes_ = np.array([0, 1])
        score = partial(log_loss, labels=self.classes_)
        return self._fit(X, np.asarray(y), "binary_crossentropy", score)

    def predict_proba(self, X: pl.DataFrame) -> np.ndarray:
        up = self._output(X)
        return np.column_stack([1 - up, up])

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


class RNNRegressor(RegressorMixin, _RNN):
    """A number, learned in units of its standard deviation."""

    def fit(self, X: pl.DataFrame, y: Any) -> Self:
        y = np.asarray(y)
        self.scale_ = y.std() or 1.0
        return self._fit(X, y / self.scale_, "mean_squared_error", mean_squared_error)

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self._output(X) * self.scale_


def classifier(recipe: Recipe, cell: str = "rnn") -> BaseEstimator:
    return RNNClassifier(cell=cell, **_parameters(recipe))


def regressor(recipe: Recipe) -> BaseEstimator:
    return RNNRegressor(**_parameters(recipe))


def learner(recipe: Recipe, columns: Sequence[str]) -> BaseEstimator:
    return regressor(recipe).set_params(columns=columns)


def post_classifier(recipe: Recipe) -> BaseEstimator:
    """A post has no sessions, so this RNN reads its words."""
    settings = recipe.settings
    shared = {"vocabulary", "dimensions", "glove_file", "embeddings"}
    words = settings.lstm.model_dump(include=shared)
    return LSTMClassifier(cell="rnn", batch_size=32, units=64, **words, random_state=settings.seed)


def _parameters(recipe: Recipe) -> dict[str, Any]:
    settings = recipe.settings
    return {
        "columns": inputs.classified_by(recipe, sequence=True),
        "gap": recipe.horizon,
        "random_state": settings.seed,
        **settings.rnn.model_dump(),
    }
