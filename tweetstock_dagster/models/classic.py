"""The seven scikit-learn models of the SSWN paper's Table 7."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.extmath import row_norms

from tweetstock_dagster.models import inputs
from tweetstock_dagster.models.registry import Recipe

# Early stopping would validate on a random share of the rows, and so on the training dates.
_BOOSTING = {"max_iter": 40, "max_bins": 63, "early_stopping": False}


class KernelSVM(ClassifierMixin, BaseEstimator):
    """An RBF SVM. Exact training grows quadratically, so large data gets a Nystroem kernel."""

    def __init__(
        self,
        C: float = 10.0,
        exact_rows: int = 3000,
        landmarks: int = 1000,
        random_state: int | None = None,
    ) -> None:
        self.C = C
        self.exact_rows = exact_rows
        self.landmarks = landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        # Table 7's gamma, 1 / features, on standardised columns; unlike it, also right for TF-IDF.
        gamma = 1 / (row_norms(X, squared=True).mean() or 1.0)
        if X.shape[0] <= self.exact_rows:
            machine = SVC(C=self.C, gamma=gamma)
        else:
            kernel = Nystroem(
                gamma=gamma, n_components=self.landmarks, random_state=self.random_state
            )
            machine = make_pipeline(kernel, LinearSVC(C=self.C, dual=False, tol=0.01))
        self.machine_ = machine.fit(X, y)
        self.classes_ = machine.classes_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return self.machine_.decision_function(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.machine_.predict(X)


class _LargeLeaves:
    """Boosted trees on binned columns, which sort no rows. Each leaf holds a twentieth of them."""

    def fit(self, X: Any, y: Any) -> Any:
        self.min_samples_leaf = math.ceil(len(X) / 20)
        return super().fit(X, y)  # type: ignore[misc]


class BoostedClassifier(_LargeLeaves, HistGradientBoostingClassifier):
    pass


class BoostedRegressor(_LargeLeaves, HistGradientBoostingRegressor):
    pass


def for_posts(seed: int) -> dict[str, BaseEstimator]:
    """Table 7 for sparse text features, less the values that stop a model from learning."""
    return {
        "nb": BernoulliNB(),
        "glm": LogisticRegression(alpha=1 / 0.6, max_iter=1000),
        "flm": LinearSVC(C=0.5, fit_intercept=False, dual=False),
        "dt": DecisionTreeClassifier(criterion="entropy", max_depth=8, random_state=seed),
        "rf": RandomForestClassifier(
            25, min_samples_leaf=2, min_samples_split=4, random_state=seed
        ),
        "gbt": GradientBoostingClassifier(
            # The paper's 2,500 and 50 rows, as shares of its 157,000.
            min_samples_split=0.016,
            min_samples_leaf=0.0003,
            max_depth=8,
            max_features="sqrt",
            subsample=0.8,
            random_state=seed,
        ),
        "svm": KernelSVM(C=10, random_state=seed),
    }


def for_sessions(seed: int) -> dict[str, BaseEstimator]:
    """The same for dense features and outcomes that are mostly noise, which need more restraint."""
    models = for_posts(seed)
    models["nb"] = GaussianNB(var_smoothing=0.01)
    models["dt"].set_params(min_samples_leaf=0.05)
    models["rf"].set_params(min_samples_leaf=0.02)
    models["gbt"] = BoostedClassifier(max_depth=8, max_features=0.2, random_state=seed, **_BOOSTING)
    models["svm"].set_params(C=0.5, landmarks=150)
    return models


def for_numbers(seed: int) -> dict[str, BaseEstimator]:
    """Their regression forms, for outcomes with a standard deviation of 1. Naive Bayes has none."""
    margin = {"epsilon": 0.1, "loss": "squared_epsilon_insensitive", "dual": False}
    kernel = Nystroem(n_components=150, random_state=seed)
    return {
        "glm": RidgeCV(inputs.PENALTIES),
        "flm": LinearSVR(C=0.5, **margin),
        "dt": DecisionTreeRegressor(max_depth=3, min_samples_leaf=0.05, random_state=seed),
        "rf": RandomForestRegressor(
            25, min_samples_leaf=0.02, max_features="sqrt", random_state=seed
        ),
        "gbt": BoostedRegressor(max_depth=3, random_state=seed, **_BOOSTING),
        "svm": make_pipeline(kernel, LinearSVR(C=0.05, **margin)),
    }


def learner(recipe: Recipe, columns: Sequence[str]) -> BaseEstimator:
    return inputs.on_columns(columns, for_numbers(recipe.settings.seed)[recipe.name])


def classifier(recipe: Recipe) -> BaseEstimator:
    return inputs.calibrated(for_sessions(recipe.settings.seed)[recipe.name], recipe)


def post_classifier(recipe: Recipe) -> BaseEstimator:
    return for_posts(recipe.settings.seed)[recipe.name]
