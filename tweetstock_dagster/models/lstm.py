"""The LSTM paper's classifier. It learns from subsets of posts, and forecasts whole sessions."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import log_loss

from tweetstock_dagster import models
from tweetstock_dagster.models import encoding, sentiment_vectors, validation, vectors
from tweetstock_dagster.models.encoding import Sequences
from tweetstock_dagster.models.registry import Recipe

if TYPE_CHECKING:
    from tweetstock_dagster.models.trainer import Network

SCORING_BATCH = 64
Labelled = tuple[pl.DataFrame, np.ndarray]


class LSTMClassifier(ClassifierMixin, BaseEstimator):
    """Reads a frame's `subsets`, a list of token lists. `LstmSettings` describes the parameters.

    A row's probability is the mean over its subsets, and the training base rate if it has none.
    With `cell="rnn"` it is the SSWN paper's RNN over words.
    """

    def __init__(
        self,
        dropout: float = 0.4,
        batch_size: int = 8,
        units: int = 100,
        bidirectional: bool = False,
        layers: int = 1,
        learning_rate: float = 0.001,
        max_epochs: int = 12,
        patience: int = 2,
        max_tokens: int = 500,
        vocabulary: int = 20_000,
        dimensions: int = 200,
        glove_file: str | None = None,
        cell: str = "lstm",
        gap: int = 1,
        random_state: int = 0,
        embeddings: str = "general",
    ) -> None:
        self.dropout = dropout
        self.batch_size = batch_size
        self.units = units
        self.bidirectional = bidirectional
        self.layers = layers
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.patience = patience
        self.max_tokens = max_tokens
        self.vocabulary = vocabulary
        self.dimensions = dimensions
        self.glove_file = glove_file
        self.cell = cell
        self.gap = gap
        self.random_state = random_state
        self.embeddings = embeddings

    def fit(self, X: pl.DataFrame, y: Any, validation: Labelled | None = None) -> Self:
        """Stops early on `validation`, by default the last of X's `session`s, `gap` apart."""
        y = np.asarray(y)
        self.classes_, self.base_rate_ = np.array([0, 1]), float(y.mean())
        train, check = (
            (with_posts(X, y), with_posts(*validation)) if validation else self.split(X, y)
        )
        texts, owners = self._texts(train[0])
        labels = train[1][owners]

        self.words_ = encoding.vocabulary(texts, self.vocabulary)
        sequences = Sequences.encode(texts, self.words_)
        embedding, self.embeddings_ = vectors.initial(
            sequences, self.words_, self.dimensions, self.glove_file, self.random_state
        )
        if self.embeddings != "general":
            own = labels if self.embeddings == "labels" else None
            embedding = sentiment_vectors.specialised(
                embedding, texts, sequences, own, self.random_state
            )
            self.embeddings_ += f" and {sentiment_vectors.SIGNALS[self.embeddings]}"
        network = self._network(embedding.shape)
        network.model.layers[0].set_weights([embedding])
        random = np.random.default_rng(self.random_state)
        best = network.train(
            lambda: sequences.epoch(labels, self.batch_size, random),
            lambda: log_loss(check[1], self._pooled(network, check[0]), labels=self.classes_),
            "binary_crossentropy",
            self.learning_rate,
            self.max_epochs,
            self.patience,
        )
        self.weights_, self.epochs_, self.validation_loss_ = best.weights, best.epoch, best.loss
        return self

    def split(self, X: pl.DataFrame, y: np.ndarray) -> tuple[Labelled, Labelled]:
        """The rows with posts: those to train on, and the later ones to validate on."""
        X, y = with_posts(X, y)
        validation.require_both_classes(y, "ticker-sessions with posts")
        train, check = validation.by_date(X["session"], self.gap)
        return (X.filter(train), y[train]), (X.filter(check), y[check])

    def predict_proba(self, X: pl.DataFrame) -> np.ndarray:
        network = self._network(self.weights_[0].shape)
        network.model.set_weights(self.weights_)
        up = self._pooled(network, X)
        return np.column_stack([1 - up, up])

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def _network(self, shape: tuple[int, ...]) -> Network:
        from tweetstock_dagster.models import text_network

        design = self.cell, self.units, self.layers, self.bidirectional, self.dropout
        return text_network.fast(text_network.build(shape, *design, self.random_state))

    def _texts(self, X: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
        """Every subset's tokens, and the row that it came from."""
        subsets = X.select("subsets").with_row_index().explode("subsets")
        subsets = subsets.filter(pl.col("subsets").list.len() > 0)
        return subsets["subsets"].list.tail(self.max_tokens), subsets["index"].to_numpy()

    def _pooled(self, network: Network, X: pl.DataFrame) -> np.ndarray:
        texts, owners = self._texts(X)
        up = np.full(X.height, self.base_rate_)
        if len(texts):
            sequences = Sequences.encode(texts, self.words_)
            order = np.argsort(sequences.lengths, kind="stable")
            scores = network.predict(map(sequences.padded, encoding.chunks(order, SCORING_BATCH)))
            counts = np.bincount(owners, minlength=X.height)
            sums = np.bincount(owners[order], scores, minlength=X.height)
            np.divide(sums, counts, out=up, where=counts > 0)
        return up


def with_posts(X: pl.DataFrame, y: Any) -> Labelled:
    kept = X["subsets"].list.len().fill_null(0) > 0
    return X.filter(kept), np.asarray(y)[kept.to_numpy()]


def classifier(recipe: Recipe) -> BaseEstimator:
    if recipe.features == "prices":
        # The LSTM reads words only, so its twin is an LSTM over the RNN's price features.
        return models.rnn.classifier(recipe, cell="lstm")
    settings = recipe.settings
    return LSTMClassifier(
        **settings.lstm.model_dump(), gap=recipe.horizon, random_state=settings.seed
    )
