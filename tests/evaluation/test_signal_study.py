import json

import numpy as np
import polars as pl
import pytest

from benchmarks import signals
from benchmarks.markets import reactive_market
from tests.support import bars, built, posts
from tweetstock_dagster.evaluation.study.events import MEASURES, around_spikes
from tweetstock_dagster.evaluation.study.findings import study
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.sources.ledger.ingest import ingest

NEXT_DAY = signals.RETURNS[0]
RETURN = pl.col(NEXT_DAY.name)


def judged(panel):
    (record,) = study(panel, [("mood", NEXT_DAY)], EvaluationSettings()).tests
    return record


def verdicts(tests):
    return {(s, o): v for s, o, v in tests.select("signal", "outcome", "verdict").rows()}


@pytest.mark.filterwarnings("ignore")
def test_ic_quantile_returns_and_turnover_equal_those_of_alphalens():
    panel = signals.random_panel(23, 60)
    for ours, theirs in zip(signals.with_ours(panel), signals.with_alphalens(panel), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize(("tickers", "method"), [(30, "across tickers"), (1, "along time")])
def test_an_effect_is_found_with_its_size(tickers, method):
    panel = signals.random_panel(tickers, 500)
    assert judged(panel)["verdict"] == "no evidence"
    found = judged(panel.with_columns(RETURN + 0.005 * pl.col("mood")))
    assert (found["verdict"], found["method"]) == ("signal", method)
    assert found["partial_effect"] == pytest.approx(0.005, abs=0.002)
    assert 0 < found["detectable_ic"] < found["ic"]


def test_what_prices_or_sectors_explain_is_no_signal():
    panel = signals.random_panel(30, 300)
    echo = panel.with_columns(RETURN + 0.01 * pl.col("diff_5d"), pl.col("mood") + pl.col("diff_5d"))
    assert judged(echo)["t_stat"] > 10 and judged(echo)["verdict"] == "no evidence"

    sector = pl.col("ticker") < "ZZAP"
    tilted = panel.with_columns(RETURN + 0.01 * sector, pl.col("mood") + sector)
    assert judged(tilted)["verdict"] == "signal"
    assert judged(tilted.with_columns(sector=sector))["verdict"] == "no evidence"


@pytest.mark.parametrize("mood", [0.0, None, float("nan")])
def test_a_signal_that_says_nothing_is_too_little_data(mood):
    panel = signals.random_panel(12, 100).with_columns(mood=pl.lit(mood, pl.Float64))
    assert judged(panel)["verdict"] == "too little data"


@pytest.mark.parametrize("horizon", [1, 7])
def test_p_values_hold_in_the_tail_when_outcomes_overlap(horizon):
    noise = np.random.default_rng(0).standard_t(5, (4000, 300 + horizon))
    series = np.lib.stride_tricks.sliding_window_view(noise, horizon, axis=1).sum(axis=2)
    p_values = np.array([Estimate.of_mean(each, horizon).p_value for each in series])
    assert 0.035 < (p_values < 0.05).mean() < 0.065
    assert (p_values < 0.002).mean() < 0.005


def test_the_event_study_puts_an_effect_at_its_offset():
    panel = signals.random_panel(20, 300).with_columns(post_count=9, abnormal_attention="mood")
    spike = (pl.col("mood") > 1.1).shift(2).over("ticker").fill_null(False)
    found = pl.DataFrame(around_spikes(panel.with_columns(pl.col("day_volume") + spike)))
    assert len(found) == 11 * len(MEASURES)
    assert found.sort("t_stat")["measure", "offset"].row(-1) == ("day_volume", 2)


def test_the_night_ends_five_minutes_before_the_open(lake):
    times = ("03-01T21:00:00", "03-01T21:00:01", "03-02T14:25:00", "03-02T14:25:01")
    texts = ("$A bearish", "$A bullish", "$A bullish earnings", "$A bearish EPS")
    rows = [(f"2021-{time}", text) for time, text in zip(times, texts, strict=True)]
    built(lake, posts(*rows), bars("A", [1, 2]), ["overnight_sentiment"])
    nights = lake.read("overnight_sentiment").sort("session")
    assert nights["overnight_posts"].to_list() == [0, 2]
    assert nights["overnight_sswn"][1] > 0.3
    assert lake.read("daily_sentiment").sort("session")["earnings_count"].to_list() == [0, 2]


def test_posts_that_react_to_prices_show_only_what_was_planted(lake, tweetstock):
    market = reactive_market(0, 20, 200, ic=0.2)
    built(lake, market.posts, market.prices, ["signal_tests"])
    tests = pl.DataFrame(json.loads(tweetstock("study", "--format", "json").stdout))
    assert verdicts(tests)["sswn_mean", "forward_return_1d"] == "signal"
    attention = tests.filter(pl.col("signal").str.ends_with("attention"))
    assert attention["t_stat"].max() > 5 and set(attention["verdict"]) == {"no evidence"}


@pytest.mark.slow
def test_what_stocknet_holds(lake, shared, tweetstock):
    ingest(lake, [shared / "data" / "stocknet-dataset.tar.xz"])
    assert "overnight_attention" in tweetstock("study").stdout
    found = verdicts(lake.read("signal_tests"))
    assert found["overnight_attention", "day_volume"] == found["overnight_sswn", "gap"] == "signal"
    assert found["overnight_vader", "gap"] == "no evidence"
    assert {v for (_, outcome), v in found.items() if "return" in outcome} == {"no evidence"}
