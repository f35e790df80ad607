"""Verdicts on continuous targets."""

import numpy as np
import polars as pl
import pytest

from tests.evaluation.panels import SETTINGS, day
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation import own_forecasts
from tweetstock_dagster.evaluation.verdicts import judge
from tweetstock_dagster.settings.targets import BY_NAME
from tweetstock_dagster.stages.evidence.evaluations import tables


def market(seed=0, tickers=12, sessions=200, effect=0.0):
    """Volume is what prices tell, plus `effect` times the news, a common move and noise."""
    rng, size = np.random.default_rng(seed), tickers * sessions
    prices, news, noise = rng.normal(size=(3, size))
    common = np.repeat(rng.normal(0, 3 if tickers > 3 else 0, sessions), tickers)
    return pl.DataFrame(
        {
            "ticker": np.tile([f"T{n}" for n in range(tickers)], sessions),
            "session": [day(n // tickers) for n in range(size)],
            "prices": prices,
            "news": news,
            "common": common,
            "day_volume": prices + effect * news + common + noise,
        }
    ).with_columns(past_day_volume=pl.col("day_volume").shift().over("ticker"))


def judged(rows, added, **options):
    made = pl.concat(
        rows.select("ticker", "session", forecast=value, features=pl.lit(features))
        for features, value in (("posts", pl.col("prices") + added), ("prices", "prices"))
    ).with_columns(model=pl.lit("m"), target=pl.lit("day_volume"), fold=1)
    return tables(judge(made, rows, SETTINGS, **options))["evaluations"].row(0, named=True)


@pytest.mark.parametrize(("tickers", "method"), [(12, "across tickers"), (3, "along time")])
def test_a_real_gain_is_skill(tickers, method):
    row = judged(market(tickers=tickers, effect=0.3), 0.3 * pl.col("news"))
    assert (row["verdict"], row["verdict_vs_prices"], row["method"]) == ("skill", "skill", method)
    assert row["r2_gain_vs_prices"] == pytest.approx(row["r2"] - row["prices_r2"])
    assert row["r2_gain_vs_prices_low"] < 0.09 / 2.09 < row["r2_gain_vs_prices_high"]
    assert row["prices_r2"] == pytest.approx(1 / 2.09, abs=0.08)


def test_what_prices_alone_forecast_is_no_skill_and_the_test_keeps_its_level():
    rows = [judged(market(seed, sessions=80), 0.05 * pl.col("news")) for seed in range(60)]
    assert all(row["r2"] > row["baseline_r2"] + 0.3 for row in rows)
    assert sum(row["verdict"] == "skill" for row in rows) <= 6
    assert np.mean([row["t_vs_prices"] for row in rows]) == pytest.approx(0, abs=0.4)


def test_knowing_the_markets_move_earns_nothing_across_tickers():
    row = judged(market(), pl.col("common"))
    assert row["verdict"] == row["verdict_vs_prices"] == "no evidence"


def test_a_true_signal_that_is_overdone_is_no_skill():
    row = judged(market(effect=0.2), 0.8 * pl.col("news"))
    assert row["t_vs_prices"] > 4 and row["verdict_vs_prices"] == "no evidence"
    assert "no smaller" in row["reason"]


def test_a_forecast_that_need_not_nest_its_twin_gets_no_allowance():
    rows, added = market(effect=0.2), 0.39 * pl.col("news")
    assert (
        judged(rows, added)["t_vs_prices"]
        > 4
        > judged(rows, added, nests_twin=False)["t_vs_prices"]
    )


def test_few_sessions_are_too_little():
    assert judged(market(sessions=30), pl.col("news"))["verdict"] == "too little data"


def test_a_file_gives_a_continuous_target_in_its_forecast_column():
    table = pl.DataFrame({"ticker": ["A"], "date": ["2021-03-01"], "forecast": ["-1.5"]})
    assert own_forecasts.parse(table, "m", "day_volume", None, BY_NAME)["forecast"].item() == -1.5
    with pytest.raises(UserError, match="as its probability"):
        own_forecasts.parse(table, "m", "direction_1d", None, BY_NAME)


def test_a_noisy_model_whose_errors_are_smaller_only_by_luck_is_no_skill():
    row = judged(market(effect=0.2), 0.33 * pl.col("news"))
    assert row["t_vs_prices"] > 4 and row["r2"] > row["prices_r2"]
    assert row["verdict"] == row["verdict_vs_prices"] == "no evidence"
    assert "luck explains so small a gain" in row["reason"]
