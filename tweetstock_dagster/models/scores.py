"""A classifier that gives scores and no probabilities."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class Scores(ClassifierMixin, BaseEstimator):
    """Given probabilities, scikit-learn calibrates their log odds.

    Those of a tree's pure leaf are all but infinite, and one wrong leaf flattens the whole curve.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model_ = clone(self.model).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        if hasattr(self.model_, "decision_function"):
            return self.model_.decision_function(X)
        return self.model_.predict_proba(X)[:, 1]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)
