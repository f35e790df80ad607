import numpy as np
import polars as pl
import pytest

from tweetstock_dagster import UserError, open_lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import outcomes, price_twin

TARGETS = {"direction_1d", "day_volume", "direction_1h", "volume_1h"}


@pytest.fixture
def twin(priced):
    """The price twin's forecasts of the next volume, beside the outcome."""
    known = outcomes.continuous(priced.store).select("ticker", "session", "next_volume")
    days = known["session"].sort()
    rows = price_twin.forecasts(priced.store, "next_volume", days[len(days) // 3], days[-1])
    return rows.join(known.drop_nulls(), ["ticker", "session"]).sort("ticker", "session")


def test_a_continuous_forecast_has_to_beat_prices_alone(priced, twin):
    noise = pl.Series(np.random.default_rng(0).normal(0, 0.01, len(twin)))
    echo = twin.with_columns(pl.col("forecast") + noise, model=pl.lit("echo"))
    better = twin.with_columns(
        forecast=0.8 * pl.col("forecast") + 0.2 * pl.col("next_volume"), model=pl.lit("better")
    )
    rows = priced.evaluate(pl.concat([better, echo]).to_pandas(), target="next_volume")
    assert rows.select("model", "verdict").rows() == [("better", "skill"), ("echo", "no evidence")]
    assert rows["r2"][1] == pytest.approx(rows["prices_r2"][1], abs=0.01)
    assert rows["r2"][1] > rows["baseline_r2"][1]
    assert rows["caveat"].count() == 0
    assert priced.evaluate(echo, target="next_volume")["tries"].item() == 2
    assert priced.evaluate(twin, target="next_volume")["tries"].item() == 3


def test_with_no_twin_there_is_no_verdict(priced, twin):
    priced.configure({"models": {"min_train_sessions": 180}})
    row = priced.evaluate(twin.with_columns(forecast="next_volume"), target="next_volume")
    assert row["verdict"].item() == "too little data"
    assert "Prices alone" in row["reason"].item()


@pytest.mark.slow
def test_the_twin_learns_nothing_from_later_sessions(priced, twin):
    first, last = twin["session"].min(), twin["session"].max()
    store = priced.store
    later = priced.sql("from prices").filter(pl.col("session") > first)
    priced.ingest(
        later.select(
            "ticker",
            "session",
            "open",
            "high",
            "low",
            "close",
            "adj_close",
            volume=pl.col("volume").reverse(),
        )
    )
    priced.run(only=["labels", "activity", "price_features"])
    again = price_twin.forecasts(store, "next_volume", first, last).sort("ticker", "session")
    for day, is_same in ((first, True), (last, False)):
        before, after = (rows.filter(session=day)["forecast"] for rows in (twin, again))
        assert np.allclose(before, after) == is_same


def test_a_forecast_that_knew_the_return_is_called_a_leak(priced, said):
    rows = priced.sql("select ticker, session, forward_return_1d as forecast from labels")
    assert "leak" in priced.evaluate(rows.drop_nulls(), target="forward_return_1d")["caveat"].item()
    assert "leak" in said[-1]


def test_calls_may_be_true_or_false_and_no_forecast_may_overflow(priced):
    rows = priced.sql("select ticker, session, direction_1d = 1 as prediction from labels")
    assert priced.evaluate(rows.drop_nulls().to_pandas())["accuracy"].item() == 1
    with pytest.raises(UserError, match="a finite number"):
        priced.evaluate(rows.with_columns(prediction=1e308), target="forward_return_1d")


@pytest.mark.slow
def test_what_predict_writes_is_judged_once_its_outcomes_are_in(tweetstock, tmp_path):
    opened, market = open_lake(progress=False), synthetic.market(0, 3, 70, posts=3, moments=True)
    opened.configure({"models": {"names": ["glm"], "folds": 2, "targets": list(TARGETS)}})
    noon = market.intraday["ends_at"].unique().sort()[-10]
    posts = market.posts.filter(pl.col("created_at") <= noon)
    prices = market.prices.filter(pl.col("session") <= noon.date())
    hours = market.intraday.filter(pl.col("ends_at") <= noon)
    ingest_frames(opened.store, "early", posts, prices, intraday=hours)
    opened.run(only="predictions")
    (tmp_path / "out.csv").write_text(tweetstock("predict", "--format", "csv").stdout * 2)
    (tmp_path / "out.json").write_text(tweetstock("predict", "--format", "json").stdout)
    issued = opened.predict()

    ingest_frames(opened.store, "late", market.posts, market.prices, intraday=market.intraday)
    expected = sorted(issued.group_by("target").len().rows())
    assert set(issued["target"]) == TARGETS
    for given in (tmp_path / "out.csv", tmp_path / "out.json", issued):
        assert opened.evaluate(given).select("target", "rows").rows() == expected
