"""The extreme learning machine: a random sigmoid layer, and output weights in closed form."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tweetstock_dagster.models import inputs
from tweetstock_dagster.models.registry import Recipe


class _ELM(BaseEstimator):
    """With `alpha=0` the output weights are the SSWN paper's equation 10, the pseudo-inverse."""

    def __init__(
        self, hidden_units: int = 100, alpha: float = 1.0, random_state: int | None = None
    ) -> None:
        self.hidden_units = hidden_units
        self.alpha = alpha
        self.random_state = random_state

    def _solve(self, X: Any, targets: np.ndarray) -> Self:
        random = check_random_state(self.random_state)
        # Weights in [-1, 1] would saturate the sigmoids on many inputs, so rows get unit length.
        length = np.sqrt(row_norms(X, squared=True).mean()) or 1.0
        self.weights_ = random.uniform(-1, 1, (X.shape[1], self.hidden_units)) / length
        self.biases_ = random.uniform(-1, 1, self.hidden_units)

        hidden = self._hidden(X)
        centre, mean = hidden.mean(axis=0), targets.mean(axis=0)
        hidden -= centre
        gram = hidden.T @ hidden + self.alpha * np.eye(self.hidden_units)
        self.beta_ = np.linalg.pinv(gram, hermitian=True) @ (hidden.T @ (targets - mean))
        self.intercept_ = mean - centre @ self.beta_
        return self

    def _hidden(self, X: Any) -> np.ndarray:
        return expit(X @ self.weights_ + self.biases_)

    def _output(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self._hidden(X) @ self.beta_ + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ELMRegressor(RegressorMixin, _ELM):
    """Least squares on the hidden layer."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
        return self._solve(X, y)

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)


class ELMClassifier(ClassifierMixin, _ELM):
    """Least squares against targets of -1 and 1; the sign of the output is the class."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        signs = LabelBinarizer(neg_label=-1).fit(y)
        self.classes_ = signs.classes_
        return self._solve(X, signs.transform(y))

    def decision_function(self, X: Any) -> np.ndarray:
        output = self._output(X)
        return output[:, 0] if output.shape[1] == 1 else output

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]


def classifier(recipe: Recipe) -> BaseEstimator:
    settings = recipe.settings
    elm = ELMClassifier(**settings.elm.model_dump(), random_state=settings.seed)
    return inputs.calibrated(elm, recipe)


def learner(recipe: Recipe, columns: Sequence[str]) -> BaseEstimator:
    settings = recipe.settings
    elm = ELMRegressor(**settings.elm.model_dump(), random_state=settings.seed)
    return inputs.on_columns(columns, elm)


def regressor(recipe: Recipe) -> BaseEstimator:
    return learner(recipe, inputs.flat_columns(recipe.features, recipe.settings.features))


def post_classifier(recipe: Recipe) -> BaseEstimator:
    return ELMClassifier(hidden_units=1000, alpha=30, random_state=recipe.settings.seed)
