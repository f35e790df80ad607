import numpy as np
import polars as pl

from tests.evaluation.panels import SETTINGS, labels
from tweetstock_dagster.evaluation.study.findings import study
from tweetstock_dagster.evaluation.study.plan import OUTCOMES, PRICE_CONTROLS


def test_a_price_ranked_against_its_own_future_is_no_signal():
    tests = []
    for seed in range(10):
        panel = labels(seed, tickers=8, drifts=0).with_columns(**dict.fromkeys(PRICE_CONTROLS, 0.0))
        noise = pl.Series(np.random.default_rng(seed + 100).normal(0, 0.05, len(panel)))
        panel = panel.with_columns(hint=pl.col("forward_return_1d") + noise)
        tests += study(panel, [("level", OUTCOMES[0]), ("hint", OUTCOMES[0])], SETTINGS).tests
    levels, hints = pl.DataFrame(tests).partition_by("signal")
    assert (levels["t_stat"] < -2.5).sum() >= 6
    assert (levels["verdict"] == "signal").sum() <= 1
    assert set(hints["verdict"]) == {"signal"}
