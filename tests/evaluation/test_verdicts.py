import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.evaluation.panels import SETTINGS, day, forecasts, hint, judged, labels
from tweetstock_dagster.evaluation.baselines import with_baselines
from tweetstock_dagster.evaluation.verdicts import judge
from tweetstock_dagster.stages.evidence.evaluations import tables

NINETY = [(f"other{n}", "direction_1d") for n in range(89)]


def test_a_sixty_percent_signal_is_skill_among_ninety_hypotheses():
    rows = labels(tickers=20, sessions=500)
    row = judged(forecasts(rows, hint(rows, 0.6)), rows, NINETY)
    assert (row["verdict"], row["hypotheses"]) == ("skill", 90)
    assert row["p_holm"] == pytest.approx(90 * row["p_value"])
    assert row["accuracy_low"] < 0.6 < row["accuracy_high"]
    assert 0 < row["detectable_gain"] < 0.1
    assert row["verdict_vs_prices"] == "too little data"


def test_untrained_models_make_no_verdict_easier():
    rows = labels()
    made = forecasts(rows, hint(rows, 0.55))
    assert judged(made, rows)["verdict"] == "skill"
    assert judged(made, rows, NINETY)["verdict"] == "no evidence"


@pytest.mark.parametrize("target", ["direction_1d", "direction_5d"])
@pytest.mark.parametrize("learned", ["drift", "base rates", "persistence"])
def test_what_a_baseline_knows_is_no_skill(learned, target):
    rows = labels(drifts=np.linspace(-0.2, 0.7, 10))
    probability = {
        "drift": pl.lit(0.6),
        "base rates": 0.25 + 0.5 * pl.col(target).head(190).mean().over("ticker"),
        "persistence": 0.4 + 0.2 * pl.col(f"past_{target}"),
    }[learned]
    row = judged(forecasts(rows, probability, target=target), rows)
    assert row["accuracy"] > 0.5
    assert row["verdict"] == "no evidence"


def test_slow_noise_rarely_passes_on_overlapping_labels():
    """One wandering forecast for all tickers is what fools tests that count rows."""
    p_values = []
    for seed in range(40):
        rows = labels(seed, tickers=4, sessions=300)
        wander = np.random.default_rng(seed + 99).normal(size=300).cumsum().repeat(4)
        probability = pl.Series(0.5 + 0.1 * np.tanh(wander - wander[600:].mean()))
        made = forecasts(rows, probability, target="direction_7d")
        p_values.append(judged(made, rows)["p_value"])
    assert sum(p <= 0.05 for p in p_values) <= 3


def test_a_good_ranking_with_bad_calls_is_no_skill():
    rows = labels(drifts=0.3)
    row = judged(forecasts(rows, hint(rows, 0.7) / 2), rows)
    assert row["p_holm"] < 0.001
    assert row["verdict"] == "no evidence"
    assert "but its calls" in row["reason"]


@pytest.mark.parametrize(("twin", "verdict"), [(0.5, "skill"), (0.65, "no evidence")])
def test_posts_must_add_to_prices(twin, verdict):
    rows = labels()
    made = pl.concat(
        [
            forecasts(rows, hint(rows, 0.65)),
            forecasts(rows, hint(rows, twin, seed=2), features="prices"),
        ]
    )
    row = judged(made, rows)
    assert (row["verdict"], row["verdict_vs_prices"]) == ("skill", verdict)


def test_beating_a_bad_twin_at_chance_adds_nothing():
    rows = labels()
    twin = forecasts(rows, hint(rows, 0.3, seed=2), features="prices")
    row = judged(pl.concat([forecasts(rows, hint(rows, 0.5)), twin]), rows)
    assert row["auc_gain_vs_prices_low"] > 0.1
    assert row["verdict_vs_prices"] == "no evidence"


@pytest.mark.parametrize(
    ("market", "target", "reason"),
    [
        ({"sessions": 60}, "direction_1d", "29 sessions, and a verdict needs 40"),
        ({"sessions": 160}, "direction_7d", "73 sessions, and a verdict needs 105"),
        ({"drifts": 9}, "direction_1d", "occurs 0 times"),
        ({"sessions": 3, "tickers": 1}, "direction_1d", "1 sessions"),
    ],
)
def test_too_little_data_says_how_much_is_needed(market, target, reason):
    rows = labels(**market)
    row = judged(forecasts(rows, hint(rows, 1, target=target), target=target), rows)
    assert (row["verdict"], row["p_value"]) == ("too little data", None)
    assert reason in row["reason"]


def test_a_perfect_forecast_is_skill():
    rows = labels(tickers=1, sessions=100)
    assert judged(forecasts(rows, hint(rows, 1)), rows)["verdict"] == "skill"


def test_baselines_count_only_outcomes_settled_before_the_fold():
    rows = labels(tickers=3, sessions=40)
    made = forecasts(rows, pl.lit(0.5), target="direction_5d")
    first = with_baselines(made, rows, "direction_5d").filter(fold=1)
    # The fold starts on day 20; day 14's label is settled on day 19.
    settled = rows.filter(pl.col("session") <= day(14))
    pooled = (settled["direction_5d"].sum() + 0.5) / 46
    own = (settled.filter(ticker="T1")["direction_5d"].sum() + pooled) / 16
    assert first["majority"].unique().to_list() == pytest.approx([pooled])
    assert first.filter(ticker="T1")["base_rate"].unique().to_list() == pytest.approx([own])


def test_tables_agree_and_ignore_the_order_of_rows():
    rows = labels(tickers=4)
    swn = forecasts(rows, hint(rows, 0.55, seed=3), features="swn")
    made = pl.concat([forecasts(rows, hint(rows, 0.7)), swn])
    found = tables(judge(made, rows, SETTINGS))
    mixed = (frame.sample(fraction=1, shuffle=True, seed=0) for frame in (made, rows))
    shuffled = tables(judge(*mixed, SETTINGS))
    for name, table in found.items():
        assert_frame_equal(table, shuffled[name], check_exact=True)
    accuracy, details = found["evaluations"]["accuracy"].item(), found["forecast_metrics"]
    assert set(details["forecaster"]) == {"posts", "swn", "majority", "base_rate", "persistence"}
    own = details.filter(forecaster="posts").row(0, named=True)
    assert (own["true_up"] + own["true_down"]) / own["rows"] == pytest.approx(accuracy)
    assert found["ticker_metrics"]["accuracy"].mean() == pytest.approx(accuracy)
    false_rates, true_rates = found["roc_curves"].drop("model", "target")
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(own["auc"], abs=0.01)


def test_a_gain_that_no_auc_leaves_room_for_is_not_offered():
    rows = labels(tickers=1, sessions=100)
    noise = pl.Series(np.random.default_rng(0).random(rows.height))
    row = judged(forecasts(rows, noise), rows, [(f"m{n}", "direction_1d") for n in range(200)])
    assert row["verdict"] == "no evidence" and row["detectable_gain"] is None
    assert "would" not in row["reason"] and "any size" in row["reason"]
