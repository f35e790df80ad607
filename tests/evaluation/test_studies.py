import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.tsa.stattools import grangercausalitytests

from tests.evaluation.panels import SETTINGS, day, labels
from tweetstock_dagster.evaluation.correlation import with_supplied_means
from tweetstock_dagster.stages.evidence.correlations import correlations
from tweetstock_dagster.stages.evidence.granger_tests import granger_tests


def noise(rows, seed=5):
    return pl.Series(np.random.default_rng(seed).normal(size=rows.height))


def daily(rows, score):
    return rows.select("ticker", "session", sswn_mean=score)


def panel(rows, score, post_count=1):
    today = rows.select(
        "ticker",
        "session",
        return_1d=pl.col("level").diff().over("ticker"),
        post_count=post_count,
        sswn_mean=score,
        swn_mean=noise(rows, 6),
        vader_mean=0.0,
    )
    features = pl.exclude("ticker", "session")
    return today.with_columns(
        features.shift(lag).over("ticker").name.suffix(f"_lag{lag}") for lag in (1, 2)
    )


def test_correlation_is_point_biserial_and_tells_today_from_tomorrow():
    rows = labels(tickers=3)
    scores = daily(rows, pl.col("past_direction_1d") + noise(rows))
    table = correlations(scores, rows, SETTINGS)
    one = rows.join(scores, ["ticker", "session"]).filter(ticker="T1").drop_nulls("sswn_mean")
    normality = stats.shapiro(one["sswn_mean"]).pvalue
    one = one.drop_nulls("direction_4d")
    row = table.filter(ticker="T1", delay=4).row(0, named=True)
    expected = stats.pointbiserialr(one["direction_4d"], one["sswn_mean"]).statistic
    assert (row["correlation"], row["normality_p"]) == pytest.approx((expected, normality))
    significant = table.filter(pl.col("p_holm") < 0.05)
    assert significant["delay"].to_list() == [0] * 4
    assert set(significant["ticker"]) == {"(all)", "T0", "T1", "T2"}


def test_p_values_allow_for_overlapping_horizons():
    rows = labels(tickers=100, sessions=300)
    rows = rows.with_columns(noise=noise(rows))
    slow = pl.col("noise").rolling_mean(20).over("ticker")
    table = correlations(daily(rows, slow), rows, SETTINGS).filter(delay=7)
    naive = 2 * stats.norm.sf(table["correlation"].abs() * table["rows"].sqrt())
    assert (naive < 0.05).mean() > 0.2
    assert (table["p_value"] < 0.05).mean() < 0.1


def test_pooling_ignores_differences_between_tickers():
    rows = labels(tickers=2, drifts=np.array([-1, 1]))
    liked = (pl.col("ticker") == "T1") + noise(rows) / 10
    pooled = correlations(daily(rows, liked), rows, SETTINGS).filter(ticker="(all)", delay=1)
    assert abs(pooled["correlation"].item()) < 0.1


def test_a_constant_score_has_no_correlation():
    rows = labels(tickers=1)
    table = correlations(daily(rows, pl.lit(0.1)), rows, SETTINGS)
    assert table["correlation"].null_count() == table.height == 16


def test_supplied_reposts_weigh_kept_posts():
    scores = dict.fromkeys(("vader", "swn", "sswn"), (1.0, -1.0, 1.0))
    posts = pl.LazyFrame(
        {"post_id": ["a", "b", "c"], "exclusion_reason": [None, None, "duplicate"], **scores}
    ).with_columns(ticker=pl.lit("T"), session=day(0))
    raw = pl.LazyFrame({"post_id": ["a", "b", "c"], "reposts": [2, None, 50]})
    sessions = pl.DataFrame({"ticker": "T", "session": day(0)})
    assert with_supplied_means(sessions, posts, raw)["swn_supplied_mean"].item() == 0.5
    assert with_supplied_means(sessions, posts, raw.with_columns(reposts=0)).equals(sessions)


def test_granger_matches_statsmodels_and_finds_the_planted_ticker():
    rows = labels(tickers=3)
    tell = pl.col("forward_return_1d").fill_null(0) * 50 * (pl.col("ticker") == "T2")
    features = panel(rows, tell + noise(rows))
    table = granger_tests(features, rows, SETTINGS)
    assert table.filter(verdict="significant").select("scorer", "ticker").rows() == [("sswn", "T2")]
    assert set(table.filter(scorer="vader")["verdict"]) == {"too little data"}
    series = features.filter(ticker="T0").select("return_1d", "sswn_mean").drop_nulls()
    reference = grangercausalitytests(series.to_numpy(), [3])[3][0]["ssr_ftest"]
    found = table.filter(scorer="sswn", ticker="T0").row(0, named=True)
    assert found["f_statistic"] == pytest.approx(reference[0])
    assert found["p_value"] >= reference[1] - 1e-12


def test_granger_leaves_out_an_outage_and_the_sessions_that_lag_it():
    rows = labels(tickers=1)
    outage = pl.when(pl.col("session") != day(100)).then(1)
    whole, broken = (
        granger_tests(panel(rows, noise(rows), n), rows, SETTINGS) for n in (1, outage)
    )
    assert whole["rows"][0] - broken["rows"][0] == 3
