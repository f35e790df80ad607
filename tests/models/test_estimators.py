import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import brier_score_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.models import planted
from tweetstock_dagster.models import registry
from tweetstock_dagster.models.classic import KernelSVM
from tweetstock_dagster.models.elm import ELMClassifier, ELMRegressor
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.training import walk_forward

NETWORKS = ("lstm", "rnn")
EVERY_MODEL = [
    pytest.param(name, marks=[pytest.mark.slow] * (name in NETWORKS)) for name in MODEL_NAMES
]


@parametrize_with_checks([ELMClassifier(), ELMRegressor()])
def test_elm_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_elm_without_a_penalty_is_the_pseudo_inverse_solution():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 8)), random.normal(size=200)
    elm = ELMRegressor(hidden_units=20, alpha=0, random_state=0).fit(X, y)
    hidden = np.column_stack([1 / (1 + np.exp(-X @ elm.weights_ - elm.biases_)), np.ones(200)])
    assert elm.predict(X) == pytest.approx(hidden @ np.linalg.pinv(hidden) @ y, abs=1e-6)


def test_the_approximate_svm_agrees_with_the_exact_one_on_a_curved_boundary():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = np.hypot(*X.T) > 1.2
    exact = KernelSVM().fit(X, y)
    approximate = KernelSVM(exact_rows=100, landmarks=100, random_state=0).fit(X, y)
    assert (exact.predict(X) == approximate.predict(X)).mean() > 0.97


@pytest.mark.parametrize("model", EVERY_MODEL)
@pytest.mark.parametrize(("allowed", "low", "high"), [(0.8, 0.72, 0.84), (0.5, 0.45, 0.55)])
def test_a_model_finds_a_planted_signal_and_no_other(model, allowed, low, high):
    rows = planted.rows(accuracy=allowed, text="words" if model == "lstm" else None)
    forecasts = walk_forward.predict(rows, model, "direction_1d", planted.settings(folds=1))
    assert low < planted.accuracy(forecasts, rows) < high
    both = forecasts.join(rows, ("ticker", "session"))
    calibrated = allowed * (1 - allowed)
    assert brier_score_loss(both["direction_1d"], both["probability"]) < calibrated + 0.04


@pytest.mark.slow
def test_the_lstm_learns_a_signal_that_lies_only_in_word_order():
    rows = planted.rows(text="order")
    forecasts = walk_forward.predict(rows, "lstm", "direction_1d", planted.settings(folds=1))
    assert planted.accuracy(forecasts, rows) > 0.72


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_seed_or_a_reload_gives_the_same_forecasts(model):
    rows = planted.rows(sessions=30, text="words", posts=1)
    small = {"max_epochs": 2, "units": 4}
    settings = planted.settings(lstm={**small, "dimensions": 8}, rnn=small).models
    unfitted, labels = registry.classifier(model, settings), rows["direction_1d"].to_numpy()
    first, second = (clone(unfitted).fit(rows, labels) for _ in range(2))
    reloaded = pickle.loads(pickle.dumps(second))
    assert np.array_equal(first.predict_proba(rows), reloaded.predict_proba(rows))


@pytest.mark.parametrize("model", ["elm", "nb", "svm", "gbt"])
def test_unknown_and_infinite_features_still_give_probabilities(model):
    rows = planted.rows(sessions=40).with_columns(
        vader_mean=pl.lit(None), log_posts=0.0, diff_5d=float("inf"), diff_10d=float("nan")
    )
    forecasts = walk_forward.predict(rows, model, "direction_1d", planted.settings(folds=1))
    assert forecasts["probability"].is_between(0, 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", registry.regressors(planted.settings().models))
def test_a_regressor_beats_no_change_on_a_planted_return(name):
    rows = planted.rows(sessions=200)
    returns = 0.01 * rows["sswn_mean"].to_numpy()
    model = registry.regressors(planted.settings(rnn={"max_epochs": 10}).models)[name]
    assert model.fit(rows[:600], returns[:600]).score(rows[600:], returns[600:]) > 0.7
