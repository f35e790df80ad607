import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests

from tests.evaluation.panels import SETTINGS, day, hint, labels
from tweetstock_dagster.evaluation import metrics
from tweetstock_dagster.evaluation.bootstrap import DateBootstrap, holm

ROW = st.tuples(st.integers(0, 9), st.integers(0, 1), st.integers(0, 10))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(ROW, min_size=2, max_size=40))
def test_scores_match_scikit_learn(cases):
    days, outcome, tenths = np.array(cases).T
    assume(len(set(outcome)) == 2)
    p, call = tenths / 10, tenths >= 5
    rows = pl.DataFrame({"session": list(map(day, days)), "outcome": outcome, "p": p})
    found = metrics.summary(rows, "p", SETTINGS)
    expected = {
        "accuracy": sk.accuracy_score(outcome, call),
        "mcc": sk.matthews_corrcoef(outcome, call),
        "f1": sk.f1_score(outcome, call),
        "precision": sk.precision_score(outcome, call, zero_division=0),
        "recall": sk.recall_score(outcome, call),
        "auc": sk.roc_auc_score(outcome, p),
        "brier": sk.brier_score_loss(outcome, p),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_rank_ic_is_the_mean_of_daily_rank_correlations():
    rng = np.random.default_rng(0)
    p, move = rng.random((2, 30, 6))
    sessions = [day(n) for n in range(30) for _ in range(6)]
    rows = pl.DataFrame({"session": sessions, "outcome": 1, "p": p.ravel(), "move": move.ravel()})
    # The last session keeps two tickers, which are too few to rank.
    found = metrics.summary(rows.head(-4), "p", SETTINGS)["rank_ic"]
    assert found == pytest.approx(np.mean([spearmanr(p[n], move[n])[0] for n in range(29)]))


def test_copies_of_a_ticker_do_not_narrow_an_interval():
    rows = labels(tickers=1).drop_nulls("direction_1d")
    rows = rows.select("session", outcome="direction_1d", p=hint(rows, 0.6))
    one, many = (metrics.summary(pl.concat([rows] * n), "p", SETTINGS) for n in (1, 20))
    for end in ("accuracy_low", "accuracy_high", "auc_low", "mcc_high"):
        assert many[end] == pytest.approx(one[end])


def test_auc_draws_follow_an_exact_bootstrap():
    rows = labels(tickers=4, sessions=150).drop_nulls("direction_1d")
    noise = pl.Series(np.random.default_rng(0).normal(0, 0.2, rows.height))
    rows = rows.select("session", outcome="direction_1d", p=hint(rows, 0.7) + noise)
    bootstrap = DateBootstrap(rows["session"], 1, SETTINGS)
    weights = np.array([bootstrap.total(row)[:20] for row in np.eye(rows.height)]).T
    exact = [sk.roc_auc_score(rows["outcome"], rows["p"], sample_weight=w) for w in weights]
    assert metrics.draws(rows, "p", bootstrap)["auc"][:20] == pytest.approx(exact, abs=0.004)


@pytest.mark.parametrize("horizon", [1, 7])
def test_intervals_cover_a_mean_of_overlapping_sums(horizon):
    bootstrap = DateBootstrap(pl.Series(map(day, range(250))), horizon, SETTINGS)
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        values = np.convolve(rng.normal(size=249 + horizon), np.ones(horizon), "valid")
        mean = bootstrap.estimate("m", bootstrap.total(values) / 2500, low=-1)
        covered += mean["m_low"] <= 0 <= mean["m_high"]
    assert 925 <= covered <= 975


def test_the_shortcut_for_a_sum_has_the_resamples_spread():
    many = SETTINGS.model_copy(update={"draws": 10_000})
    bootstrap = DateBootstrap(pl.Series(map(day, range(120))), 4, many)
    values = np.random.default_rng(0).normal(size=120).cumsum()
    quick, drawn = bootstrap.plain_total(values), bootstrap.total(values)
    assert (quick[0], bootstrap.error(quick)) == pytest.approx(
        (drawn[0], bootstrap.error(drawn)), rel=0.03
    )


@settings(max_examples=20)
@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=12))
def test_holm_matches_statsmodels(values):
    frame = pl.DataFrame({"p": values}, schema={"p": pl.Float64})
    found = frame.select(holm("p", pl.len())).to_series()
    reference = multipletests(frame["p"].fill_null(1), method="holm")[1]
    assert found.is_null().equals(frame["p"].is_null())
    assert found.fill_null(1).to_list() == pytest.approx(reference.tolist())
