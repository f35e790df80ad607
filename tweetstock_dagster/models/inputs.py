"""Which columns a model reads, and how they become a matrix.

The sets are small on purpose: a weak signal drowns among all the panel's near-duplicate columns.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from tweetstock_dagster.lake.columns import LAGS, PRICE_FEATURES
from tweetstock_dagster.models import features as by_moment
from tweetstock_dagster.models.registry import FeatureSet, Recipe
from tweetstock_dagster.models.scores import Scores

MAX_DEVIATIONS = 4
# The ridge penalties that a regression chooses from, on its training rows.
PENALTIES = np.logspace(-1, 7, 17)


def session_columns(features: FeatureSet, own: Sequence[str] = ()) -> list[str]:
    """One session's features. `own` are the user's, which a price-only twin does not get."""
    if features == "prices":
        return list(PRICE_FEATURES)
    scorer = "swn" if features == "swn" else "sswn"
    scores = [f"{scorer}_{name}" for name in ("mean", "weighted_mean")]
    shares = [f"{scorer}_{side}_share" for side in ("bullish", "bearish")]
    attention = ["log_posts", "abnormal_attention"]
    return [*PRICE_FEATURES, *scores, *shares, "vader_mean", *attention, *own]


def flat_columns(features: FeatureSet, own: Sequence[str] = ()) -> list[str]:
    """The session's features, and the return and mean sentiment of the two sessions before."""
    today = session_columns(features, own)
    lagged = [name for name in today if name in ("return_1d", "sswn_mean", "swn_mean")]
    return [*today, *(name + lag for name in lagged for lag in LAGS[:-1])]


def sequence_columns(features: FeatureSet, own: Sequence[str] = ()) -> list[str]:
    """Every feature for each of three sessions, oldest first."""
    return with_lags(session_columns(features, own))


def classified_by(recipe: Recipe, sequence: bool = False) -> list[str]:
    """A classifier's columns: flat, or as a `sequence`."""
    moment, features, own = recipe.moment, recipe.features, recipe.settings.features
    if moment == "close":
        return sequence_columns(features, own) if sequence else flat_columns(features, own)
    columns = [*by_moment.of_ticker(moment), *by_moment.added(moment, features, own)]
    return with_lags(columns) if sequence else [*columns, *by_moment.of_market(moment)]


def with_lags(columns: Sequence[str]) -> list[str]:
    return [name + lag for lag in LAGS for name in columns]


def on_columns(columns: Sequence[str], *steps: Any) -> Pipeline:
    """Standardises columns of a frame, for any further `steps`. A null counts as the mean."""
    return make_pipeline(
        FunctionTransformer(_matrix, kw_args={"columns": list(columns)}),
        SimpleImputer(keep_empty_features=True),
        StandardScaler(),
        FunctionTransformer(_clip),
        *steps,
    )


def calibrated(model: Any, recipe: Recipe) -> Pipeline:
    """Any scikit-learn classifier as a model of the flat columns, with calibrated probabilities."""
    # Unshuffled thirds are runs of dates, so a model that memorises dates earns no confidence.
    calibration = CalibratedClassifierCV(Scores(model), cv=3, ensemble=False)
    return on_columns(classified_by(recipe), calibration)


def columns_of(estimator: Any) -> list[str]:
    """The columns that an estimator from the registry reads."""
    if isinstance(estimator, Pipeline):
        return estimator[0].kw_args["columns"]
    return getattr(estimator, "columns", ["subsets"])


def _matrix(rows: pl.DataFrame, columns: list[str]) -> np.ndarray:
    values = rows.select(columns).cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _clip(values: np.ndarray) -> np.ndarray:
    """Returns and volumes have heavy tails, and one crash should not set a model's weights."""
    return values.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
