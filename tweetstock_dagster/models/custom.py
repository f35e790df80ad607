"""The user's estimator, as a model. Whatever its kind, it gives each row a checked score.

So a regressor can forecast a target of 0 or 1, and a classifier a continuous one: it learns which
outcomes are high. Such scores are calibrated on rows that they were not fitted on.
"""

import pkgutil
from collections.abc import Sequence
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import Pipeline

from tweetstock_dagster import answers
from tweetstock_dagster.errors import blaming
from tweetstock_dagster.models import inputs
from tweetstock_dagster.models.registry import Recipe
from tweetstock_dagster.settings.plain import as_parameter

# A larger score would overflow when it is squared and summed.
LIMIT = 1e100


class _Custom(BaseEstimator):
    def __init__(self, name: str, reference: str, parameters: dict[str, Any], seed: int) -> None:
        self.name = name
        self.reference = reference
        self.parameters = parameters
        self.seed = seed

    @property
    def _what(self) -> str:
        return f"The model {self.name} ({self.reference})"

    def __getstate__(self) -> dict[str, Any]:
        """Python's own pickle refuses a lambda, and only names a class that a notebook defines."""
        with blaming(f"{self._what} cannot be saved"):
            return {"pickled": cloudpickle.dumps(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(cloudpickle.loads(state["pickled"]))

    def _built(self) -> Any:
        with blaming(f"{self._what} cannot be built"):
            named = pkgutil.resolve_name(self.reference)
            if isinstance(named, type) or not hasattr(named, "fit"):
                estimator = named(**self.parameters)
            else:
                estimator = clone(named, safe=False)
                if self.parameters:
                    estimator.set_params(**self.parameters)
            if not hasattr(estimator, "fit"):
                raise TypeError(f"{type(estimator).__name__} is no estimator: it has no fit")
            if hasattr(estimator, "get_params"):
                values = estimator.get_params().items()
                unset = [k for k, value in values if k.endswith("random_state") and value is None]
                estimator.set_params(**dict.fromkeys(unset, self.seed))
            return estimator

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.estimator_, self.classes_ = self._built(), np.array([0, 1])
        with blaming(f"{self._what} failed to fit"):
            self.estimator_.fit(X.copy(), y.copy())
        return self

    def _scores(self, X: np.ndarray) -> np.ndarray:
        estimator, rows = self.estimator_, len(X)
        with blaming(f"{self._what} failed to predict"):
            if hasattr(estimator, "predict_proba"):
                chances = estimator.predict_proba(X.copy())
                return answers.checked(chances, "predict_proba", (rows, 2), 0, 1)[:, 1] - 0.5
            if hasattr(estimator, "decision_function"):
                method, low, high = "decision_function", -LIMIT, LIMIT
            elif _classifies(estimator):
                method, low, high = "predict", 0, 1
            else:
                method, low, high = "predict", -LIMIT, LIMIT
            values = getattr(estimator, method)(X.copy())
            return answers.checked(values, method, (rows,), low, high)


class CustomClassifier(ClassifierMixin, _Custom):
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._scores(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self._scores(X) > 0).astype(int)


class CustomRegressor(RegressorMixin, _Custom):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.line_ = None
        if not _classifies(self._built()):
            return super().fit(X, y)
        is_high, model = (y > np.median(y)).astype(int), CustomClassifier(**self.get_params())
        scores = cross_val_predict(model, X, is_high, cv=3, method="decision_function")
        self.line_ = LinearRegression(positive=True).fit(scores[:, None], y)
        return super().fit(X, is_high)

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self._scores(X)
        return scores if self.line_ is None else self.line_.predict(scores[:, None])


def _classifies(estimator: Any) -> bool:
    if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
        return True
    return isinstance(estimator, BaseEstimator) and is_classifier(estimator)


def classifier(recipe: Recipe) -> BaseEstimator:
    model = CustomClassifier(*_arguments(recipe))
    if recipe.features == "prices":
        # Were the twin poor at reading prices, any posts that echo them would seem to add to it.
        rivals = {"twin": [model, LogisticRegression(max_iter=1000)]}
        twin = Pipeline([("twin", model)])
        model = GridSearchCV(twin, rivals, scoring="roc_auc", cv=2, error_score="raise")
    return inputs.calibrated(model, recipe)


def learner(recipe: Recipe, columns: Sequence[str]) -> BaseEstimator:
    return inputs.on_columns(columns, CustomRegressor(*_arguments(recipe)))


def _arguments(recipe: Recipe) -> tuple[str, str, dict[str, Any], int]:
    name, settings = recipe.name, recipe.settings
    parameters = as_parameter(settings.parameters.get(name, {}))
    return name, settings.custom[name], parameters, settings.seed
